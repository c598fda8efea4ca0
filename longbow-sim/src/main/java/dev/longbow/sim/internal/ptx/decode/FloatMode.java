package dev.longbow.sim.internal.ptx.decode;

import dev.longbow.sim.internal.ptx.number.FloatFormat;
import dev.longbow.sim.internal.ptx.number.Rounding;
import dev.longbow.sim.internal.ptx.syntax.Type;
import java.util.Objects;

/**
 * How an instruction reads and writes floating-point values.
 *
 * @param flushes whether subnormal numbers count as zeros
 * @param limit {@code sat}, {@code relu} or empty
 */
record FloatMode(FloatFormat format, Rounding rounding, boolean flushes, String limit) {
  private static final long QUIET = 1L << 51;

  /** One lane's result from up to three values. */
  @FunctionalInterface
  interface Formula {
    double apply(double a, double b, double c);
  }

  static FloatMode take(Form form, Type type) {
    Rounding rounding = Objects.requireNonNullElse(form.takeRounding(""), Rounding.NEAREST);
    // An approximation of a double flushes by itself, and no other instruction on doubles does.
    boolean flushes = form.take("ftz") && type != Type.F64;
    return new FloatMode(formatOf(form, type), rounding, flushes, form.takeAny("sat", "relu"));
  }

  static FloatMode plain(FloatFormat format, boolean flushes) {
    return new FloatMode(format, Rounding.NEAREST, flushes, "");
  }

  /** The format of a type, or of each of its halves. */
  static FloatFormat formatOf(Form form, Type type) {
    return switch (type) {
      case F16, F16X2 -> FloatFormat.F16;
      case BF16, BF16X2 -> FloatFormat.BF16;
      case F32 -> FloatFormat.F32;
      case F64 -> FloatFormat.F64;
      case E4M3X2 -> FloatFormat.E4M3;
      case E5M2X2 -> FloatFormat.E5M2;
      default -> throw form.unsupported();
    };
  }

  boolean isPlain(FloatFormat wanted) {
    return equals(plain(wanted, false));
  }

  double read(long register) {
    return format.decode(flushes ? format.flush(register) : register);
  }

  long write(double value) {
    double limited =
        limit.isEmpty()
            ? value
            : limit.equals("relu") ? Math.max(value, 0) : value > 0 ? Math.min(value, 1) : 0;
    long bits = format.encode(limited, rounding);
    return flushes && format.isTiny(limited, rounding) ? bits & format.sign : bits;
  }

  /** The formula reads the first so many of its values. */
  LaneOperation operation(int sources, Formula formula) {
    if (format != FloatFormat.F64) {
      return (a, b, c) -> write(formula.apply(read(a), read(b), read(c)));
    }
    return (a, b, c) -> {
      double value = formula.apply(read(a), read(b), read(c));
      return Double.isNaN(value) ? nan(a, sources > 1 ? b : a, sources > 2 ? c : a) : write(value);
    };
  }

  /** Only in double precision does a GPU pass on the payload of an operand's NaN. */
  private static long nan(long a, long b, long c) {
    long chosen = isNaN(b) ? b : isNaN(c) ? c : a;
    return isNaN(chosen) ? chosen | QUIET : FloatFormat.F64.nan();
  }

  static boolean isNaN(long register) {
    return Double.isNaN(Double.longBitsToDouble(register));
  }
}
