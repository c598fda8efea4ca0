package dev.longbow.sim.internal.ptx.run;

import dev.longbow.sim.internal.ptx.memory.KernelFault;
import dev.longbow.sim.internal.ptx.syntax.Definition;
import dev.longbow.sim.internal.ptx.syntax.Variable;
import java.util.List;

/**
 * Calls a device function.
 *
 * @param function the register that holds its address
 */
public record FunctionCall(int function, List<Variable> arguments, List<Variable> results)
    implements Action.Control {
  private static final long FIRST_ADDRESS = 0x00D0_0000_0000_0000L;

  /** Ends the lanes' threads. */
  public static final Action.Control EXIT = last((frame, _, lanes) -> frame.warp.exit(lanes));

  /** Leaves a function, or ends the threads if it is the kernel. */
  public static final Action.Control RETURN = last((frame, _, lanes) -> leave(frame, lanes));

  /** The address of the function that a module defines at this index. */
  public static long addressOf(int index) {
    return FIRST_ADDRESS + index;
  }

  @Override
  public void run(Frame frame, int next, int lanes) {
    long[] addresses = frame.registers[function];
    for (int rest = lanes; rest != 0; ) {
      int first = Integer.numberOfTrailingZeros(rest);
      int alike = Warp.matching(addresses, rest, addresses[first]);
      rest &= ~alike;
      Frame callee = frame.callee(routine(frame, addresses[first], first), first);
      copy(frame, arguments, callee, callee.routine.definition.parameters(), alike);
      for (int each = alike; each != 0; each &= each - 1) {
        callee.returnTo[Integer.numberOfTrailingZeros(each)] = next;
      }
      callee.enter(alike);
    }
  }

  private Routine routine(Frame frame, long address, int lane) {
    List<Routine> routines = frame.warp.block.run.routines;
    long index = address - FIRST_ADDRESS;
    if (index >= 0 && index < routines.size()) {
      Definition called = routines.get((int) index).definition;
      if (!called.kernel()
          && called.parameters().size() == arguments.size()
          && called.results().size() == results.size()) {
        return routines.get((int) index);
      }
    }
    throw new KernelFault(
        KernelFault.Kind.LAUNCH_FAILED,
        lane,
        "calls 0x%x, where there is no function with these parameters".formatted(address));
  }

  private static void leave(Frame frame, int lanes) {
    Frame caller = frame.caller;
    if (caller == null) {
      frame.warp.exit(lanes);
      return;
    }
    for (int rest = lanes; rest != 0; ) {
      int next = frame.returnTo[Integer.numberOfTrailingZeros(rest)];
      int alike = 0;
      for (int each = rest; each != 0; each &= each - 1) {
        alike |= frame.returnTo[Integer.numberOfTrailingZeros(each)] == next ? each & -each : 0;
      }
      rest &= ~alike;
      FunctionCall call = (FunctionCall) caller.routine.code[next - 1].action;
      copy(frame, frame.routine.definition.results(), caller, call.results, alike);
      frame.warp.resume(caller, next, alike);
    }
  }

  private static void copy(
      Frame from, List<Variable> sources, Frame to, List<Variable> targets, int lanes) {
    for (int i = 0; i < sources.size(); i++) {
      from.local(sources.get(i)).copyTo(to.local(targets.get(i)), lanes);
    }
  }

  private static Action.Control last(Action.Control control) {
    return new Action.Control() {
      @Override
      public void run(Frame frame, int next, int lanes) {
        control.run(frame, next, lanes);
      }

      @Override
      public int[] successors(int next) {
        return new int[0];
      }
    };
  }
}
