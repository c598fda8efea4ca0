package dev.longbow.sim.internal.ptx.decode;

import dev.longbow.sim.internal.ptx.run.Action;
import dev.longbow.sim.internal.ptx.run.Flag;
import dev.longbow.sim.internal.ptx.run.FunctionCall;
import dev.longbow.sim.internal.ptx.run.Instruction;
import dev.longbow.sim.internal.ptx.run.Routine;
import dev.longbow.sim.internal.ptx.run.Step;
import dev.longbow.sim.internal.ptx.syntax.Definition;
import dev.longbow.sim.internal.ptx.syntax.PtxException;
import dev.longbow.sim.internal.ptx.syntax.Statement;
import java.util.ArrayList;
import java.util.List;

/** Turns one function's statements into instructions. */
final class Decoder {
  private Decoder() {}

  /** A statement that cannot be decoded adds a problem, after which the routine must not run. */
  static Routine decode(Slots slots, List<String> problems) {
    Definition definition = slots.definition;
    List<Instruction> code = new ArrayList<>();
    for (Statement statement : definition.body()) {
      try {
        Form form = new Form(statement, slots);
        Flag guard = statement.guard() == null ? Flag.TRUE : form.flag(statement.guard());
        Action action = action(form);
        form.finish();
        code.add(new Instruction(statement, guard, action));
      } catch (PtxException e) {
        problems.add(e.getMessage() + ", at " + statement);
        code.add(new Instruction(statement, Flag.TRUE, Step.NONE));
      }
    }
    code.add(new Instruction(definition.end(), Flag.TRUE, FunctionCall.RETURN));
    return new Routine(definition, code, slots.needs());
  }

  private static Action action(Form form) {
    if (List.of("bra", "brx", "call", "ret").contains(form.name)) {
      form.take("uni");
    }
    return switch (form.name) {
      case "add", "sub", "mul", "mad", "div", "abs", "neg", "min", "max" ->
          form.hasFloatType() ? FloatInstructions.decode(form) : IntegerInstructions.decode(form);
      case "addc", "subc", "madc", "mul24", "mad24", "sad", "rem" ->
          IntegerInstructions.decode(form);
      case "fma", "rcp", "sqrt", "rsqrt", "sin", "cos", "tanh", "lg2", "ex2", "copysign" ->
          FloatInstructions.decode(form);
      case "and", "or", "xor", "not", "cnot", "lop3", "shl", "shr", "shf", "prmt" ->
          BitInstructions.decode(form);
      case "popc", "clz", "brev", "bfind", "fns", "bfe", "bfi", "bmsk", "szext" ->
          BitInstructions.decode(form);
      case "dp4a", "dp2a" -> PackedInstructions.dotProduct(form);
      case "vadd2", "vsub2", "vavrg2", "vabsdiff2", "vmin2", "vmax2" ->
          PackedInstructions.video(form);
      case "vadd4", "vsub4", "vavrg4", "vabsdiff4", "vmin4", "vmax4" ->
          PackedInstructions.video(form);
      case "vadd", "vshl", "vshr" -> PackedInstructions.thenAdd(form);
      case "setp" -> Comparisons.setp(form);
      case "set" -> Comparisons.set(form);
      case "selp" -> Comparisons.selp(form);
      case "slct" -> Comparisons.slct(form);
      case "testp" -> Comparisons.testp(form);
      case "mov" -> Conversions.mov(form);
      case "cvt" -> Conversions.cvt(form);
      case "ld", "ldu" -> MemoryInstructions.load(form);
      case "st" -> MemoryInstructions.store(form);
      case "cp" -> MemoryInstructions.copy(form);
      case "cvta" -> MemoryInstructions.cvta(form);
      case "isspacep" -> MemoryInstructions.isspacep(form);
      case "membar", "fence", "prefetch", "prefetchu", "nanosleep" -> MemoryInstructions.hint(form);
      case "atom", "red" -> Atomics.decode(form);
      case "activemask" -> WarpInstructions.activemask(form);
      case "shfl" -> WarpInstructions.shuffle(form);
      case "vote" -> WarpInstructions.vote(form);
      case "match" -> WarpInstructions.match(form);
      case "redux" -> WarpInstructions.reduce(form);
      case "bar", "barrier" -> WarpInstructions.barrier(form);
      case "bra" -> ControlInstructions.jump(form);
      case "brx" -> ControlInstructions.jumpByTable(form);
      case "call" -> ControlInstructions.call(form);
      case "ret" -> FunctionCall.RETURN;
      case "exit" -> FunctionCall.EXIT;
      case "trap", "brkpt" -> ControlInstructions.trap();
      default -> throw form.unsupported();
    };
  }
}
