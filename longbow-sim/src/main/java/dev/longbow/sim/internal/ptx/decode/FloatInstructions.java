package dev.longbow.sim.internal.ptx.decode;

import dev.longbow.sim.internal.ptx.number.Arithmetic;
import dev.longbow.sim.internal.ptx.number.FloatFormat;
import dev.longbow.sim.internal.ptx.run.Step;
import dev.longbow.sim.internal.ptx.syntax.Type;
import java.util.function.DoubleBinaryOperator;
import org.jspecify.annotations.Nullable;

/** Floating-point arithmetic. An approximate instruction gives the nearest value. */
final class FloatInstructions {
  private static final double LN_2 = StrictMath.log(2);
  private static final long UPPER_HALF = -1L << Integer.SIZE;

  private FloatInstructions() {}

  static Step decode(Form form) {
    Type type = form.takeType();
    if (type == Type.F64 && form.statement.opcode().contains(".approx.ftz")) {
      return form.compute(type, 1, roughDouble(form));
    }
    FloatMode mode = FloatMode.take(form, type);
    int sources =
        switch (form.name) {
          case "fma", "mad" -> 3;
          case "min", "max" -> form.operandCount() == 4 ? 3 : 2;
          case "add", "sub", "mul", "div", "copysign" -> 2;
          default -> 1;
        };
    LaneOperation operation = mode.isPlain(FloatFormat.F32) ? commonSingle(form.name) : null;
    if (operation == null) {
      operation = operation(form, mode, sources);
    }
    return form.compute(type, sources, type.paired ? operation.onBothHalves() : operation);
  }

  /** What most of a kernel's arithmetic is, by Java's own operators. */
  private static @Nullable LaneOperation commonSingle(String name) {
    return switch (name) {
      case "add" -> (a, b, _) -> bits(single(a) + single(b));
      case "sub" -> (a, b, _) -> bits(single(a) - single(b));
      case "mul" -> (a, b, _) -> bits(single(a) * single(b));
      case "fma" -> (a, b, c) -> bits(Math.fma(single(a), single(b), single(c)));
      default -> null;
    };
  }

  private static LaneOperation operation(Form form, FloatMode mode, int sources) {
    long sign = mode.format().sign;
    return form.name.equals("copysign")
        ? (a, b, _) -> (a & sign) | (b & ~sign)
        : mode.operation(sources, formula(form, mode, sources));
  }

  private static FloatMode.Formula formula(Form form, FloatMode mode, int sources) {
    Arithmetic exact = new Arithmetic(mode.format(), mode.rounding());
    String accuracy = form.takeAny("approx", "full");
    return switch (form.name) {
      case "add" -> (a, b, _) -> exact.add(a, b);
      case "sub" -> (a, b, _) -> exact.add(a, -b);
      case "mul" -> (a, b, _) -> exact.multiply(a, b);
      case "fma", "mad" -> exact::fma;
      case "div" ->
          accuracy.equals("approx")
              // It multiplies by the reciprocal, which is flushed to zero for a huge divisor.
              ? (a, b, _) -> Math.abs(b) > 0x1p126 ? a * Math.copySign(0, b) : a / b
              : (a, b, _) -> exact.divide(a, b);
      case "rcp" -> (a, _, _) -> exact.divide(1, a);
      case "sqrt" -> (a, _, _) -> exact.sqrt(a);
      case "rsqrt" -> (a, _, _) -> 1 / Math.sqrt(a);
      case "sin" -> (a, _, _) -> StrictMath.sin(FloatFormat.F32.decode(flushed(a)));
      case "cos" -> (a, _, _) -> StrictMath.cos(a);
      case "tanh" -> (a, _, _) -> StrictMath.tanh(a);
      case "lg2" -> (a, _, _) -> StrictMath.log(a) / LN_2;
      case "ex2" -> (a, _, _) -> StrictMath.pow(2, a);
      case "abs" -> (a, _, _) -> Math.abs(a);
      case "neg" -> (a, _, _) -> -a;
      case "min", "max" -> extreme(form, sources);
      default -> throw form.unsupported();
    };
  }

  private static FloatMode.Formula extreme(Form form, int sources) {
    DoubleBinaryOperator strict = form.name.equals("min") ? Math::min : Math::max;
    DoubleBinaryOperator pick =
        form.take("NaN")
            ? strict
            : (a, b) -> Double.isNaN(a) ? b : Double.isNaN(b) ? a : strict.applyAsDouble(a, b);
    if (form.take("xorsign") && form.take("abs")) {
      return (a, b, _) ->
          pick.applyAsDouble(Math.abs(a), Math.abs(b)) * Math.copySign(1, a) * Math.copySign(1, b);
    }
    return sources == 2
        ? (a, b, _) -> pick.applyAsDouble(a, b)
        : (a, b, c) -> pick.applyAsDouble(pick.applyAsDouble(a, b), c);
  }

  /** The first guess of a double's reciprocal or root, which looks at upper halves alone. */
  private static LaneOperation roughDouble(Form form) {
    boolean root = form.name.equals("rsqrt");
    form.require((root || form.name.equals("rcp")) && form.take("approx") && form.take("ftz"));
    FloatMode mode = FloatMode.plain(FloatFormat.F64, true);
    return (a, _, _) -> {
      double value = mode.read(a & UPPER_HALF);
      double guess = 1 / (root ? Math.sqrt(value) : value);
      return (Double.isNaN(guess) ? Long.MAX_VALUE : mode.write(guess)) & UPPER_HALF;
    };
  }

  private static long flushed(double value) {
    return FloatFormat.F32.flush(bits((float) value));
  }

  private static float single(long register) {
    return Float.intBitsToFloat((int) register);
  }

  private static long bits(float value) {
    return Float.isNaN(value) ? Integer.MAX_VALUE : Float.floatToRawIntBits(value);
  }
}
