package dev.longbow.sim.internal.ptx.decode;

import dev.longbow.sim.internal.ptx.number.Bits;
import dev.longbow.sim.internal.ptx.number.FloatFormat;
import dev.longbow.sim.internal.ptx.number.Rounding;
import dev.longbow.sim.internal.ptx.run.Flag;
import dev.longbow.sim.internal.ptx.run.Step;
import dev.longbow.sim.internal.ptx.syntax.Operand;
import dev.longbow.sim.internal.ptx.syntax.Type;
import java.util.List;
import java.util.function.LongSupplier;

/** {@code cvt}, and the moves that pack and unpack registers. */
final class Conversions {

  private Conversions() {}

  static Step cvt(Form form) {
    Type to = form.takeType();
    Type from = form.takeType();
    if (!from.isFloat()) {
      return form.compute(from, 1, to.isFloat() ? toFloat(form, to, from) : resize(form, to, from));
    } else if (!to.isFloat()) {
      return form.compute(from, 1, toInteger(form, to, from));
    } else if (to == Type.TF32) {
      form.require(form.take("rna") && from == Type.F32);
      return form.compute(from, 1, (a, _, _) -> tensorFloat(a));
    }
    LaneOperation one = betweenFloats(form, to, from);
    int half = to.bits / 2;
    if (!to.paired) {
      return form.compute(from, 1, one);
    }
    return from.paired
        ? form.compute(
            from,
            1,
            (a, _, _) -> one.apply(a >> (from.bits / 2), 0, 0) << half | one.apply(a, 0, 0))
        : form.compute(from, 2, (a, b, _) -> one.apply(a, 0, 0) << half | one.apply(b, 0, 0));
  }

  static Step mov(Form form) {
    Type type = form.takeType();
    if (type == Type.PRED) {
      Flag source = form.flag(form.operand(1));
      return Steps.logic(form.predicate(form.operand(0)), source, source, (a, _) -> a);
    }
    List<Operand> parts = form.members(0);
    List<Operand> sources = form.members(1);
    form.require(Math.min(parts.size(), sources.size()) == 1);
    if (parts.size() > 1) {
      return unpack(form, type, parts);
    }
    int destination = form.destination(parts.getFirst());
    if (sources.size() > 1) {
      return pack(form, destination, sources, type.bits / sources.size());
    }
    LongSupplier clock =
        sources.getFirst() instanceof Operand.Name name
            ? SpecialRegisters.clock(name.name())
            : null;
    return clock == null
        ? Steps.move(destination, form.source(sources.getFirst(), type))
        : Step.of(
            (frame, lanes) -> Steps.fill(frame.registers[destination], lanes, clock.getAsLong()));
  }

  private static Step pack(Form form, int destination, List<Operand> sources, int width) {
    Type part = width == Integer.SIZE ? Type.B32 : Type.B16;
    int[] slots = sources.stream().mapToInt(source -> form.source(source, part)).toArray();
    long mask = Bits.ones(width);
    LaneOperation join = (a, b, _) -> (a & mask) | b << width;
    Step step = Step.NONE;
    int upper = slots[slots.length - 1];
    for (int i = slots.length - 2; i >= 0; i--) {
      int joined = i == 0 ? destination : form.slots.register("packed");
      step = step.then(Steps.compute(joined, slots[i], upper, join));
      upper = joined;
    }
    return step;
  }

  private static Step unpack(Form form, Type type, List<Operand> parts) {
    int whole = form.source(1, type);
    Step step = Step.NONE;
    for (int i = 0; i < parts.size(); i++) {
      int shift = i * type.bits / parts.size();
      step =
          step.then(Steps.compute(form.destination(parts.get(i)), whole, (a, _, _) -> a >>> shift));
    }
    return step;
  }

  /** The destination may be wider than its type, and gets the value extended. */
  private static LaneOperation resize(Form form, Type to, Type from) {
    if (form.take("sat")) {
      return (a, _, _) -> from == Type.U64 && a < 0 ? to.greatest() : to.clamp(from.extend(a));
    }
    return (a, _, _) -> to.extend(from.extend(a));
  }

  private static LaneOperation toFloat(Form form, Type to, Type from) {
    FloatMode mode = FloatMode.take(form, to);
    FloatFormat format = mode.format();
    return mode.limit().isEmpty()
        ? (a, _, _) -> format.encode(from.extend(a), from.signed, mode.rounding())
        : (a, _, _) ->
            mode.write(from.extend(a) == 0 || (from.signed && from.extend(a) < 0) ? 0 : 1);
  }

  private static LaneOperation toInteger(Form form, Type to, Type from) {
    FloatMode source =
        FloatMode.plain(FloatMode.formatOf(form, from), form.take("ftz") && from == Type.F32);
    Rounding rounding = form.takeRounding("i");
    if (rounding == null) {
      throw form.unsupported();
    }
    form.take("sat"); // It always does.
    long ofNan = from == Type.F64 || to.bits == Long.SIZE ? to.extend(1L << (to.bits - 1)) : 0;
    return (a, _, _) -> {
      double value = rounding.toInteger(source.read(a));
      if (to == Type.U64 && value >= 0x1p63) {
        return (long) (value - 0x1p63) + Long.MIN_VALUE;
      }
      return Double.isNaN(value) ? ofNan : to.clamp((long) value);
    };
  }

  private static LaneOperation betweenFloats(Form form, Type to, Type from) {
    boolean flushes = form.take("ftz");
    FloatMode source = FloatMode.plain(FloatMode.formatOf(form, from), flushes && from == Type.F32);
    FloatMode taken = FloatMode.take(form, to);
    FloatMode result =
        new FloatMode(taken.format(), taken.rounding(), flushes && to == Type.F32, taken.limit());
    Rounding whole = form.takeRounding("i");
    double bound = form.take("satfinite") ? result.format().greatest() : Double.POSITIVE_INFINITY;
    if (from == Type.BF16 && to == Type.F32 && result.isPlain(FloatFormat.F32)) {
      return (a, _, _) -> a << 16;
    }
    boolean keepsPayload = (from == Type.F64 || to == Type.F64) && result.limit().isEmpty();
    return (a, _, _) -> {
      double value = source.read(a);
      if (keepsPayload && Double.isNaN(value)) {
        // Flushing is an operation of its own, which gives the one NaN of single precision.
        return nan(source.flushes() ? FloatFormat.F32.nan() : a, source.format(), result.format());
      }
      return result.write(
          Math.clamp(whole == null ? value : whole.toInteger(value), -bound, bound));
    };
  }

  /** To and from double precision, a NaN keeps its sign and what fits of its payload. */
  private static long nan(long register, FloatFormat from, FloatFormat to) {
    long sign = (register & from.sign) == 0 ? 0 : to.sign;
    long payload = register & Bits.ones(from.fraction);
    int widening = to.fraction - from.fraction;
    long quiet = to.encode(Double.POSITIVE_INFINITY, Rounding.NEAREST) | 1L << (to.fraction - 1);
    return sign | quiet | (widening >= 0 ? payload << widening : payload >>> -widening);
  }

  /** Keeps ten bits of a float's fraction, and rounds ties away from zero. */
  private static long tensorFloat(long register) {
    return (Double.isFinite(FloatFormat.F32.decode(register)) ? register + 0x1000 : register)
        & ~0x1FFFL;
  }
}
