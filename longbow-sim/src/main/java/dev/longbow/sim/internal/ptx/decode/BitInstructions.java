package dev.longbow.sim.internal.ptx.decode;

import dev.longbow.sim.internal.ptx.number.Bits;
import dev.longbow.sim.internal.ptx.run.Flag;
import dev.longbow.sim.internal.ptx.run.Step;
import dev.longbow.sim.internal.ptx.syntax.Operand;
import dev.longbow.sim.internal.ptx.syntax.Type;
import java.util.List;
import java.util.function.IntBinaryOperator;

/** Logic, shifts and bit fields. */
final class BitInstructions {
  private BitInstructions() {}

  static Step decode(Form form) {
    Type type = form.takeType();
    if (type == Type.PRED) {
      boolean not = form.name.equals("not");
      Flag a = form.flag(form.operand(1));
      Flag b = not ? Flag.TRUE : form.flag(form.operand(2));
      return Steps.logic(
          form.predicate(form.operand(0)), a, b, logic(form, not ? "xor" : form.name));
    }
    int unused = Long.SIZE - type.bits;
    return switch (form.name) {
      case "and" -> form.compute(type, 2, (a, b, _) -> a & b);
      case "or" -> form.compute(type, 2, (a, b, _) -> a | b);
      case "xor" -> form.compute(type, 2, (a, b, _) -> a ^ b);
      case "not" -> form.compute(type, 1, (a, _, _) -> ~a);
      case "cnot" -> form.compute(type, 1, (a, _, _) -> a << unused == 0 ? 1 : 0);
      case "shl" -> form.compute(type, 2, (a, b, _) -> count(b) < Long.SIZE ? a << b : 0);
      case "shr" -> form.compute(type, 2, shiftRight(type));
      case "shf" -> form.compute(type, 3, funnelShift(form));
      case "popc" -> form.compute(type, 1, (a, _, _) -> Long.bitCount(a << unused));
      case "clz" ->
          form.compute(
              type, 1, (a, _, _) -> Math.min(type.bits, Long.numberOfLeadingZeros(a << unused)));
      case "brev" -> form.compute(type, 1, (a, _, _) -> Long.reverse(a) >>> unused);
      case "bfind" -> form.compute(type, 1, findTop(type, form.take("shiftamt")));
      case "fns" -> form.compute(type, 3, (a, b, c) -> Bits.findNth((int) a, (int) b, (int) c));
      case "bfe" ->
          form.compute(
              type, 3, (a, b, c) -> Bits.extract(type.extend(a), b & 0xFF, c & 0xFF, type.signed));
      case "bfi" -> insert(form, type);
      case "bmsk" -> form.compute(type, 2, mask(wraps(form)));
      case "szext" -> form.compute(type, 2, extendLow(type, wraps(form)));
      case "prmt" -> form.compute(type, 3, permute(form));
      case "lop3" -> form.compute(type, 3, lookUp(form));
      default -> throw form.unsupported();
    };
  }

  static IntBinaryOperator logic(Form form, String name) {
    return switch (name) {
      case "and" -> (a, b) -> a & b;
      case "or" -> (a, b) -> a | b;
      case "xor" -> (a, b) -> a ^ b;
      default -> throw form.unsupported();
    };
  }

  private static long count(long register) {
    return register & 0xFFFF_FFFFL;
  }

  private static long limited(long register, boolean wraps) {
    return wraps ? register & 31 : Math.min(count(register), Integer.SIZE);
  }

  private static boolean wraps(Form form) {
    return form.takeOne("wrap", "clamp").equals("wrap");
  }

  private static LaneOperation shiftRight(Type type) {
    int unused = Long.SIZE - type.bits;
    long mask = Bits.ones(type.bits);
    return type.signed
        ? (a, b, _) -> a << unused >> unused >> (count(b) < Long.SIZE ? b : Long.SIZE - 1)
        : (a, b, _) -> count(b) < Long.SIZE ? (a & mask) >>> b : 0;
  }

  private static LaneOperation funnelShift(Form form) {
    boolean wraps = wraps(form);
    return form.takeOne("l", "r").equals("l")
        ? (a, b, c) -> Bits.join(a, b) << limited(c, wraps) >>> Integer.SIZE
        : (a, b, c) -> Bits.join(a, b) >>> limited(c, wraps);
  }

  private static LaneOperation findTop(Type type, boolean asShift) {
    return (a, _, _) -> {
      long value = type.extend(a);
      int top = 63 - Long.numberOfLeadingZeros(type.signed && value < 0 ? ~value : value);
      return asShift && top >= 0 ? type.bits - 1 - top : top;
    };
  }

  private static Step insert(Form form, Type type) {
    int field = form.slots.register("field");
    LaneOperation pack = (position, length, _) -> (position & 0xFF) | (length & 0xFF) << 8;
    LaneOperation insert = (a, b, c) -> Bits.insert(a, b, c & 0xFF, c >> 8);
    return Steps.compute(field, form.source(3, Type.U32), form.source(4, Type.U32), pack)
        .then(
            Steps.compute(
                form.destination(), form.source(1, type), form.source(2, type), field, insert));
  }

  private static LaneOperation mask(boolean wraps) {
    return (a, b, _) -> Bits.ones(limited(b, wraps)) << limited(a, wraps);
  }

  private static LaneOperation extendLow(Type type, boolean wraps) {
    return (a, b, _) -> Bits.extract(a, 0, limited(b, wraps), type.signed);
  }

  private static LaneOperation permute(Form form) {
    List<Integer> selectors = form.takeNamed(Bits.PERMUTATIONS::get);
    return selectors == null
        ? (a, b, c) -> Bits.permute(Bits.join(a, b), c)
        : (a, b, c) -> Bits.permute(Bits.join(a, b), selectors.get((int) c & 3));
  }

  private static LaneOperation lookUp(Form form) {
    if (form.operand(4) instanceof Operand.Whole(long table)) {
      return (a, b, c) -> Bits.lookUp(a, b, c, (int) table);
    }
    throw form.unsupported();
  }
}
