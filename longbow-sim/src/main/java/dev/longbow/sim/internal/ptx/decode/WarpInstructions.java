package dev.longbow.sim.internal.ptx.decode;

import dev.longbow.sim.internal.ptx.memory.Span;
import dev.longbow.sim.internal.ptx.run.Barrier;
import dev.longbow.sim.internal.ptx.run.Collective;
import dev.longbow.sim.internal.ptx.run.Flag;
import dev.longbow.sim.internal.ptx.run.Step;
import dev.longbow.sim.internal.ptx.run.Warp;
import dev.longbow.sim.internal.ptx.syntax.Operand;
import dev.longbow.sim.internal.ptx.syntax.Type;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntBinaryOperator;

/** Instructions at which threads meet: shuffles, votes and barriers. */
final class WarpInstructions {
  private static final Collective.Outcome NOTHING = (_, _, _, _, _) -> {};

  private WarpInstructions() {}

  static Step activemask(Form form) {
    form.takeType();
    int destination = form.destination();
    return Step.of((frame, lanes) -> Steps.fill(frame.registers[destination], lanes, lanes));
  }

  static Collective shuffle(Form form) {
    form.takeType();
    String mode = form.takeOne("up", "down", "bfly", "idx");
    IntBinaryOperator step =
        switch (mode) {
          case "up" -> (lane, b) -> lane - b;
          case "down" -> (lane, b) -> lane + b;
          case "bfly" -> (lane, b) -> lane ^ b;
          default -> (_, b) -> b;
        };
    boolean up = mode.equals("up");
    boolean indexed = mode.equals("idx");
    int destination = form.destination(form.members(0).getFirst());
    int inRange = secondResult(form);
    int distance = form.source(2, Type.B32);
    int bounds = form.source(3, Type.B32);
    Collective.Outcome outcome =
        (frame, lanes, group, values, _) -> {
          long[] results = frame.registers[destination];
          long[] b = frame.registers[distance];
          long[] c = frame.registers[bounds];
          int valid = 0;
          for (int rest = lanes; rest != 0; rest &= rest - 1) {
            int lane = Integer.numberOfTrailingZeros(rest);
            int segment = (int) c[lane] >> 8 & 31;
            int bound = (lane & segment) | ((int) c[lane] & 31 & ~segment);
            int source = step.applyAsInt(lane, (int) b[lane] & 31);
            source = indexed ? (lane & segment) | (source & ~segment) : source;
            boolean inside = up ? source >= bound : source <= bound;
            source = inside ? source : lane;
            valid |= (inside ? 1 : 0) << lane;
            results[lane] = (group >>> source & 1) != 0 ? values[source] : Span.POISON;
          }
          frame.setPredicate(inRange, lanes, valid);
        };
    return collective(form, mode, 4, form.source(1, Type.B32), Flag.TRUE, outcome);
  }

  static Collective vote(Form form) {
    form.takeType();
    String mode = form.takeOne("all", "any", "uni", "ballot");
    Collective.Outcome outcome;
    if (mode.equals("ballot")) {
      int destination = form.destination();
      outcome =
          (frame, lanes, _, _, votes) -> Steps.fill(frame.registers[destination], lanes, votes);
    } else {
      int predicate = form.predicate(form.operand(0));

      boolean ifSome = mode.equals("any");
      boolean ifNone = mode.equals("uni");
      outcome =
          (frame, lanes, group, _, votes) ->
              frame.setPredicate(
                  predicate, lanes, votes == group || (votes == 0 ? ifNone : ifSome) ? -1 : 0);
    }
    return collective(form, mode, 2, form.slots.constant(0), form.flag(form.operand(1)), outcome);
  }

  static Collective match(Form form) {
    Type type = form.takeType();
    String mode = form.takeOne("any", "all");
    boolean any = mode.equals("any");
    int destination = form.destination(form.members(0).getFirst());
    int allAlike = secondResult(form);
    Collective.Outcome outcome =
        (frame, lanes, group, values, _) -> {
          Arrays.setAll(values, lane -> type.extend(values[lane]));
          for (int rest = lanes; rest != 0; ) {
            int alike = Warp.matching(values, group, values[Integer.numberOfTrailingZeros(rest)]);
            Steps.fill(
                frame.registers[destination], lanes & alike, any || alike == group ? alike : 0);
            frame.setPredicate(allAlike, lanes, alike == group ? -1 : 0);
            rest &= ~alike;
          }
        };
    return collective(form, mode + type, 2, form.source(1, type), Flag.TRUE, outcome);
  }

  static Collective reduce(Form form) {
    Type type = form.takeType();
    form.require(!type.isFloat());
    String mode = form.takeOne("add", "min", "max", "and", "or", "xor");
    LaneOperation operation = Atomics.operation(form, mode, type, false);
    int destination = form.destination();
    Collective.Outcome outcome =
        (frame, lanes, group, values, _) -> {
          long result = values[Integer.numberOfTrailingZeros(group)];
          for (int rest = group & (group - 1); rest != 0; rest &= rest - 1) {
            result = operation.apply(result, values[Integer.numberOfTrailingZeros(rest)], 0);
          }
          Steps.fill(frame.registers[destination], lanes, result);
        };
    return collective(form, mode + type, 2, form.source(1, type), Flag.TRUE, outcome);
  }

  static Collective barrier(Form form) {
    int zero = form.slots.constant(0);
    if (form.take("warp")) {
      return collective(form, "warp", 0, zero, Flag.TRUE, NOTHING);
    }
    form.take("cta");
    boolean aligned = form.take("aligned") || form.name.equals("bar");
    String mode = form.takeOne("sync", "arrive", "red");
    boolean reduces = mode.equals("red");
    int id = reduces ? 1 : 0;
    boolean counted = form.operandCount() > (reduces ? 3 : 1);
    Barrier barrier =
        new Barrier(
            form.source(id, Type.U32),
            counted ? form.source(id + 1, Type.U32) : zero,
            !mode.equals("arrive"),
            aligned,
            reduces ? reduction(form) : (_, _, _, _) -> {});
    Flag vote = reduces ? form.flag(form.operand(counted ? 3 : 2)) : Flag.TRUE;
    return new Collective("barrier", form.slots.constant(-1), zero, vote, NOTHING, barrier);
  }

  private static Barrier.Outcome reduction(Form form) {
    form.takeType();
    String mode = form.takeOne("popc", "and", "or");
    if (mode.equals("popc")) {
      int destination = form.destination();
      return (frame, lanes, ayes, _) -> Steps.fill(frame.registers[destination], lanes, ayes);
    }
    int predicate = form.predicate(form.operand(0));
    boolean all = mode.equals("and");
    return (frame, lanes, ayes, noes) ->
        frame.setPredicate(predicate, lanes, (all ? noes == 0 : ayes > 0) ? -1 : 0);
  }

  /** The predicate of {@code d|p}. */
  private static int secondResult(Form form) {
    List<Operand> results = form.members(0);
    return results.size() > 1 ? form.predicate(results.get(1)) : form.slots.predicate("discarded");
  }

  private static Collective collective(
      Form form, String mode, int maskIndex, int value, Flag vote, Collective.Outcome outcome) {
    form.require(form.take("sync"));
    int members = form.source(maskIndex, Type.B32);
    return new Collective(form.name + "." + mode, members, value, vote, outcome, null);
  }
}
