package dev.longbow.sim.internal.ptx.decode;

import dev.longbow.sim.internal.ptx.run.Step;
import dev.longbow.sim.internal.ptx.syntax.Type;
import java.util.List;

/** Arithmetic on integers. */
final class IntegerInstructions {
  private IntegerInstructions() {}

  static Step decode(Form form) {
    Type type = form.takeType();
    if (type.paired) {
      LaneOperation half = operation(form, type.signed ? Type.S16 : Type.U16);
      return form.compute(type, 2, half.onBothHalves());
    }
    boolean carriesIn = List.of("addc", "subc", "madc").contains(form.name);
    boolean carriesOut = form.take("cc");
    if (carriesIn || carriesOut) {
      return withCarry(form, type, carriesIn, carriesOut);
    }
    int sources =
        switch (form.name) {
          case "abs", "neg" -> 1;
          case "mad", "mad24", "sad" -> 3;
          default -> 2;
        };
    return form.compute(type, sources, operation(form, type));
  }

  private static LaneOperation operation(Form form, Type type) {
    boolean saturates = type == Type.S32 && form.take("sat");
    if (saturates) {
      return saturating(form);
    }
    return switch (form.name) {
      case "add" -> (a, b, _) -> a + b;
      case "sub" -> (a, b, _) -> a - b;
      case "neg" -> (a, _, _) -> -a;
      case "abs" -> (a, _, _) -> Math.abs(type.extend(a));
      case "mul", "mul24" -> product(form, type);
      case "mad", "mad24" -> multiplyAdd(form, type);
      case "sad" -> (a, b, c) -> c + (isLess(type, a, b) ? b - a : a - b);
      case "min", "max" -> extreme(form, type);
      case "div" -> (a, b, _) -> quotient(type, type.extend(a), type.extend(b));
      case "rem" -> (a, b, _) -> remainder(type, type.extend(a), type.extend(b));
      default -> throw form.unsupported();
    };
  }

  static boolean isLess(Type type, long a, long b) {
    long bias = type.signed ? 0 : Long.MIN_VALUE;
    return (a << -type.bits) + bias < (b << -type.bits) + bias;
  }

  private static LaneOperation extreme(Form form, Type type) {
    LaneOperation extreme =
        form.name.equals("min")
            ? (a, b, _) -> isLess(type, a, b) ? a : b
            : (a, b, _) -> isLess(type, a, b) ? b : a;
    return form.take("relu")
        ? (a, b, c) -> Math.max(0, type.extend(extreme.apply(a, b, c)))
        : extreme;
  }

  private static LaneOperation saturating(Form form) {
    LaneOperation exact =
        switch (form.name) {
          case "add" -> (a, b, _) -> (long) (int) a + (int) b;
          case "sub" -> (a, b, _) -> (long) (int) a - (int) b;
          case "mad", "mad24" -> {
            LaneOperation product = product(form, Type.S32);
            yield (a, b, c) -> (long) (int) product.apply(a, b, 0) + (int) c;
          }
          default -> throw form.unsupported();
        };
    return (a, b, c) -> Type.S32.clamp(exact.apply(a, b, c));
  }

  private static LaneOperation multiplyAdd(Form form, Type type) {
    if (form.name.equals("mad") && form.take("lo")) {
      return (a, b, c) -> a * b + c;
    } else if (form.take("wide")) {
      return (a, b, c) -> type.extend(a) * type.extend(b) + c;
    }
    LaneOperation product = product(form, type);
    return (a, b, c) -> product.apply(a, b, 0) + c;
  }

  private static LaneOperation product(Form form, Type type) {
    String part = form.takeOne("lo", "hi", "wide");
    if (form.name.endsWith("24")) {
      int shift = part.equals("hi") ? 16 : 0;
      return type.signed
          ? (a, b, _) -> ((a << 40 >> 40) * (b << 40 >> 40)) >> shift
          : (a, b, _) -> ((a & 0xFF_FFFF) * (b & 0xFF_FFFF)) >> shift;
    } else if (part.equals("lo")) {
      return (a, b, _) -> a * b;
    } else if (part.equals("wide")) {
      return (a, b, _) -> type.extend(a) * type.extend(b);
    } else if (type.bits < Long.SIZE) {
      return (a, b, _) -> (type.extend(a) * type.extend(b)) >> type.bits;
    }
    return type.signed
        ? (a, b, _) -> Math.multiplyHigh(a, b)
        : (a, b, _) -> Math.unsignedMultiplyHigh(a, b);
  }

  /** PTX leaves division by zero to the machine, which sets every bit. */
  private static long quotient(Type type, long a, long b) {
    return b == 0 ? -1 : type.signed || (a | b) >= 0 ? a / b : Long.divideUnsigned(a, b);
  }

  private static long remainder(Type type, long a, long b) {
    return b == 0 ? -1 : type.signed || (a | b) >= 0 ? a % b : Long.remainderUnsigned(a, b);
  }

  /** A GPU subtracts by adding the complement, so its carry is set where nothing is borrowed. */
  private static Step withCarry(Form form, Type type, boolean carriesIn, boolean carriesOut) {
    Slots slots = form.slots;
    int left = form.source(1, type);
    int right = form.source(2, type);
    Step step = Step.NONE;
    boolean subtracts = form.name.startsWith("sub");
    if (form.name.startsWith("mad")) {
      step = Steps.compute(slots.register("product"), left, right, product(form, type));
      left = slots.register("product");
      right = form.source(3, type);
    } else {
      form.require(subtracts || form.name.startsWith("add"));
    }
    long flip = subtracts ? -1 : 0;
    int carry = slots.register("carry");
    int carried = carriesIn ? carry : slots.constant(-flip);
    int sum = slots.register("sum");
    step = step.then(Steps.compute(sum, left, right, carried, (a, b, c) -> a + (b ^ flip) + c));
    if (carriesOut) {
      LaneOperation topBit =
          (a, b, s) -> ((a & (b ^ flip)) | ((a | (b ^ flip)) & ~s)) >>> (type.bits - 1) & 1;
      step = step.then(Steps.compute(carry, left, right, sum, topBit));
    }
    return step.then(Steps.move(form.destination(), sum));
  }
}
