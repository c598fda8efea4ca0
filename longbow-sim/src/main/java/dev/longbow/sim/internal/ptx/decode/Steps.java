package dev.longbow.sim.internal.ptx.decode;

import dev.longbow.sim.internal.ptx.run.Flag;
import dev.longbow.sim.internal.ptx.run.Frame;
import dev.longbow.sim.internal.ptx.run.Step;
import java.util.function.IntBinaryOperator;

/** The steps that most instructions are made of. Their arguments are slots of a frame. */
final class Steps {
  private static final Specializer COMPUTE = new Specializer(Compute.class);
  private static final Specializer COMPARE = new Specializer(Compare.class);

  private Steps() {}

  static Step compute(int destination, int a, int b, int c, LaneOperation operation) {
    return COMPUTE.create(operation, destination, a, b, c);
  }

  static Step compute(int destination, int a, int b, LaneOperation operation) {
    return compute(destination, a, b, b, operation);
  }

  static Step compute(int destination, int a, LaneOperation operation) {
    return compute(destination, a, a, a, operation);
  }

  static Step move(int destination, int source) {
    return compute(destination, source, (a, _, _) -> a);
  }

  static Step compare(int predicate, int a, int b, Compare.Test test) {
    return COMPARE.create(test, predicate, a, b);
  }

  static Step select(int destination, int ifTrue, int ifFalse, Flag flag) {
    return new Step() {
      @Override
      public void run(Frame frame, int lanes) {
        long[] d = frame.registers[destination];
        long[] a = frame.registers[ifTrue];
        long[] b = frame.registers[ifFalse];
        int chosen = flag.lanes(frame);
        for (int rest = lanes; rest != 0; rest &= rest - 1) {
          int lane = Integer.numberOfTrailingZeros(rest);
          long all = -(long) (chosen >>> lane & 1);
          d[lane] = (a[lane] & all) | (b[lane] & ~all);
        }
      }
    };
  }

  /** Combines predicates, all lanes at once. */
  static Step logic(int predicate, Flag a, Flag b, IntBinaryOperator operator) {
    return Step.of((frame, lanes) ->
        frame.setPredicate(predicate, lanes, operator.applyAsInt(a.lanes(frame), b.lanes(frame))));
  }

  /** Gives some lanes one value. */
  static void fill(long[] register, int lanes, long value) {
    for (int rest = lanes; rest != 0; rest &= rest - 1) {
      register[Integer.numberOfTrailingZeros(rest)] = value;
    }
  }
}
