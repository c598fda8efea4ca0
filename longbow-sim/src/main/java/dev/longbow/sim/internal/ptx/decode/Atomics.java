package dev.longbow.sim.internal.ptx.decode;

import dev.longbow.sim.internal.ptx.memory.Span;
import dev.longbow.sim.internal.ptx.memory.Use;
import dev.longbow.sim.internal.ptx.number.Arithmetic;
import dev.longbow.sim.internal.ptx.run.Step;
import dev.longbow.sim.internal.ptx.syntax.Space;
import dev.longbow.sim.internal.ptx.syntax.Type;

/** {@code atom} and {@code red}. */
final class Atomics {
  /** Kernels on other streams may run on other threads. */
  private static final Object LOCK = new Object();

  private Atomics() {}

  static Step decode(Form form) {
    boolean returns = form.name.equals("atom");
    int first = returns ? 1 : 0;
    Type type = form.takeType();
    String name =
        form.takeOne("and", "or", "xor", "exch", "cas", "add", "inc", "dec", "min", "max");
    Reference at = MemoryInstructions.reference(form, first, Use.UPDATE, type.bytes());
    LaneOperation inShared = operation(form, name, type, false);
    LaneOperation inGlobal =
        type == Type.F64 ? keepingNans(inShared) : operation(form, name, type, type == Type.F32);
    int operand = form.source(first + 1, type);
    int replacement = name.equals("cas") ? form.source(first + 2, type) : operand;
    int destination = returns ? form.destination() : form.slots.register("discarded");
    int size = type.bytes();
    return Step.of((frame, lanes) -> {
      long[][] registers = frame.registers;
      Span span = frame.sites[at.site];
      boolean changed = false;
      synchronized (LOCK) {
        for (int rest = lanes; rest != 0; rest &= rest - 1) {
          int lane = Integer.numberOfTrailingZeros(rest);
          long address = at.address(registers[at.base][lane]);
          span = at.span(frame, span, address, lane);
          long old = span.get(address, size, lane);
          LaneOperation operation = span.space == Space.GLOBAL ? inGlobal : inShared;
          long value = operation.apply(old, registers[operand][lane], registers[replacement][lane]);
          if (type.extend(old ^ value) != 0) {
            span.set(address, size, lane, value);
            changed = true;
          }
          registers[destination][lane] = old;
        }
      }
      if (changed) {
        frame.warp.wrote(span.space);
      } else if (returns) {
        frame.warp.polled(span.space);
      }
    });
  }

  /** The adder at global memory passes a signalling NaN on as it is. */
  private static LaneOperation keepingNans(LaneOperation add) {
    return (old, b, c) ->
        FloatMode.isNaN(b) ? b : FloatMode.isNaN(old) ? old : add.apply(old, b, c);
  }

  /**
   * From the old value and the operands to the new value. Global memory flushes single precision.
   */
  static LaneOperation operation(Form form, String name, Type type, boolean flushes) {
    if (type.isFloat()) {
      form.require(name.equals("add"));
      form.take("noftz");
      FloatMode mode = FloatMode.plain(FloatMode.formatOf(form, type), flushes);
      Arithmetic exact = new Arithmetic(mode.format(), mode.rounding());
      LaneOperation add = mode.operation(2, (a, b, _) -> exact.add(a, b));
      return type.paired ? add.onBothHalves() : add;
    }
    return switch (name) {
      case "and" -> (old, b, _) -> old & b;
      case "or" -> (old, b, _) -> old | b;
      case "xor" -> (old, b, _) -> old ^ b;
      case "exch" -> (_, b, _) -> b;
      case "cas" -> (old, b, c) -> type.extend(old ^ b) == 0 ? c : old;
      case "add" -> (old, b, _) -> old + b;
      case "inc" -> (old, b, _) -> IntegerInstructions.isLess(type, old, b) ? old + 1 : 0;
      case "dec" ->
          (old, b, _) ->
              type.extend(old) == 0 || IntegerInstructions.isLess(type, b, old) ? b : old - 1;
      case "min" -> (old, b, _) -> IntegerInstructions.isLess(type, b, old) ? b : old;
      default -> (old, b, _) -> IntegerInstructions.isLess(type, old, b) ? b : old;
    };
  }
}
