package dev.longbow.sim.internal.ptx.decode;

import dev.longbow.sim.internal.ptx.memory.KernelFault;
import dev.longbow.sim.internal.ptx.run.Action;
import dev.longbow.sim.internal.ptx.run.Frame;
import dev.longbow.sim.internal.ptx.run.FunctionCall;
import dev.longbow.sim.internal.ptx.run.Step;
import dev.longbow.sim.internal.ptx.syntax.Operand;
import dev.longbow.sim.internal.ptx.syntax.PtxException;
import dev.longbow.sim.internal.ptx.syntax.Space;
import dev.longbow.sim.internal.ptx.syntax.Symbol;
import dev.longbow.sim.internal.ptx.syntax.Type;
import dev.longbow.sim.internal.ptx.syntax.Variable;
import java.util.ArrayList;
import java.util.List;

/** Jumps and calls. */
final class ControlInstructions {
  private ControlInstructions() {}

  static Action.Jump jump(Form form) {
    return new Action.Jump(label(form, form.operand(0)));
  }

  /** {@code brx.idx} */
  static Action.Control jumpByTable(Form form) {
    if (!form.take("idx") || !(form.symbol(form.operand(1)) instanceof Symbol.Targets table)) {
      throw form.unsupported();
    }
    int[] targets = table.labels().stream().mapToInt(label -> label(form, label)).toArray();
    int index = form.source(0, Type.U32);
    return new Action.Control() {
      @Override
      public void run(Frame frame, int next, int lanes) {
        for (int rest = lanes; rest != 0; rest &= rest - 1) {
          int lane = Integer.numberOfTrailingZeros(rest);
          int chosen = (int) frame.registers[index][lane];
          if (chosen < 0 || chosen >= targets.length) {
            throw failure(lane, "jumps to entry " + chosen + " of " + targets.length);
          }
          frame.warp.resume(frame, targets[chosen], 1 << lane);
        }
      }

      @Override
      public int[] successors(int next) {
        return targets.clone();
      }
    };
  }

  static Step trap() {
    return Step.eachLane((_, lane) -> {
      throw failure(lane, "traps");
    });
  }

  static Action call(Form form) {
    int at = form.operand(0) instanceof Operand.Group ? 1 : 0;
    List<Variable> results = at == 1 ? parameters(form, 0) : List.of();
    boolean passes = form.operandCount() > at + 1 && form.operand(at + 1) instanceof Operand.Group;
    List<Variable> arguments = passes ? parameters(form, at + 1) : List.of();
    Slots slots = form.slots;
    if (form.symbol(form.operand(at)) == null && form.operand(at) instanceof Operand.Name callee) {
      if (!slots.addresses.hasFunction(callee.name())) {
        return SystemCalls.decode(callee.name(), arguments, results);
      }
      slots.callees.set(slots.addresses.function(callee.name()));
    } else {
      slots.callsIndirectly = true;
      form.operand(form.operandCount() - 1); // The prototype.
    }
    return new FunctionCall(form.source(at, Type.U64), arguments, results);
  }

  private static List<Variable> parameters(Form form, int index) {
    List<Variable> parameters = new ArrayList<>();
    for (Operand member : form.members(index)) {
      if (!(form.symbol(member) instanceof Variable variable)
          || form.slots.spaceOf(variable) != Space.LOCAL) {
        throw new PtxException("a call must pass its values in .param variables");
      }
      parameters.add(form.slots.local(variable));
    }
    return parameters;
  }

  private static int label(Form form, Operand operand) {
    if (form.symbol(operand) instanceof Symbol.Label(int index)) {
      return index;
    }
    throw new PtxException("there is no such label");
  }

  private static KernelFault failure(int lane, String message) {
    return new KernelFault(KernelFault.Kind.LAUNCH_FAILED, lane, message);
  }
}
