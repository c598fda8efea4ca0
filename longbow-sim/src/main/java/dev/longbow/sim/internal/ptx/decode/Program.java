package dev.longbow.sim.internal.ptx.decode;

import dev.longbow.Access;
import dev.longbow.sim.internal.ptx.memory.Span;
import dev.longbow.sim.internal.ptx.run.FunctionCall;
import dev.longbow.sim.internal.ptx.run.Routine;
import dev.longbow.sim.internal.ptx.syntax.Definition;
import dev.longbow.sim.internal.ptx.syntax.Operand;
import dev.longbow.sim.internal.ptx.syntax.PtxException;
import dev.longbow.sim.internal.ptx.syntax.Source;
import dev.longbow.sim.internal.ptx.syntax.Space;
import dev.longbow.sim.internal.ptx.syntax.Type;
import dev.longbow.sim.internal.ptx.syntax.Variable;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * A decoded module. It holds no state of a run, so any number of loads and threads may share it.
 */
public final class Program {
  /**
   * A kernel, with all that it may call.
   *
   * @param problems why it cannot run, if it cannot
   */
  public record Entry(
      Definition definition, Routine routine, Set<Variable> shared, List<String> problems) {}

  private record Decoded(Slots slots, Routine routine, List<String> problems) {}

  public final List<Routine> routines;
  private final Source source;
  private final Addresses addresses;
  private final Map<String, Entry> kernels = new LinkedHashMap<>();

  /** Throws {@link PtxException} if the text is malformed. */
  public Program(String text) {
    source = Source.parse(text);
    addresses = new Addresses(source);
    List<Decoded> functions = new ArrayList<>();
    for (Definition definition : source.definitions()) {
      Slots slots = new Slots(addresses, definition);
      List<String> problems = new ArrayList<>();
      functions.add(new Decoded(slots, Decoder.decode(slots, problems), problems));
    }
    routines = functions.stream().map(Decoded::routine).toList();
    for (Decoded function : functions) {
      Definition definition = function.slots().definition;
      if (definition.kernel()) {
        Set<Variable> shared = new LinkedHashSet<>();
        List<String> problems = new ArrayList<>();
        for (Decoded reached : reachedFrom(function, functions)) {
          shared.addAll(reached.slots().sharedVariables);
          problems.addAll(reached.problems());
        }
        kernels.put(definition.name(), new Entry(definition, function.routine(), shared, problems));
      }
    }
  }

  public Map<String, Entry> kernels() {
    return kernels;
  }

  /** The global and constant variables, with their initial values. */
  public List<Span> newVariables() {
    List<Span> spans = new ArrayList<>();
    for (Variable variable : source.variables()) {
      if (variable.space != Space.SHARED && !variable.external) {
        long start = addresses.generic(variable);
        MemorySegment bytes = Span.zeros(variable.size);
        Span writable = new Span(variable, start, bytes, Access.READ_WRITE);
        int size = variable.type.bytes();
        for (int i = 0; i < variable.initial.size(); i++) {
          writable.set(
              start + (long) i * size, size, 0, value(variable.initial.get(i), variable.type));
        }
        spans.add(
            variable.space == Space.CONST
                ? new Span(variable, start, bytes, Access.READ)
                : writable);
      }
    }
    return spans;
  }

  /** One block's shared memory, poisoned. */
  public List<Span> newSharedMemory(Entry kernel, int dynamicBytes) {
    List<Span> spans = new ArrayList<>();
    kernel.shared().forEach(v -> spans.add(Span.poisoned(v, addresses.generic(v), v.size, 1)));
    long start = addresses.generic(addresses.dynamicShared);
    spans.add(Span.poisoned("the dynamic shared memory", start, dynamicBytes, 1));
    return spans;
  }

  /** A kernel's parameter with its value. */
  public Span parameter(Variable parameter, byte[] value) {
    MemorySegment bytes = Span.zeros(value.length).copyFrom(MemorySegment.ofArray(value));
    return new Span(parameter, addresses.generic(parameter), bytes, Access.READ);
  }

  private long value(Operand initial, Type type) {
    return switch (initial) {
      case Operand.Literal literal -> literal.as(type);
      case Operand.Masked(long mask, Operand address) ->
          Long.compress(value(address, Type.U64), mask);
      case Operand.Generic(Operand.Name name) -> address(name, true);
      case Operand.Name name -> address(name, false);
      default -> throw new PtxException("an initialiser holds neither a number nor an address");
    };
  }

  private long address(Operand.Name name, boolean generic) {
    if (source.scope().find(name.name()) instanceof Variable variable) {
      return (generic ? addresses.generic(variable) : addresses.of(variable)) + name.offset();
    }
    // A table of virtual functions may name one that is defined nowhere, and never called.
    return addresses.hasFunction(name.name())
        ? FunctionCall.addressOf(addresses.function(name.name()))
        : 0;
  }

  private static List<Decoded> reachedFrom(Decoded kernel, List<Decoded> functions) {
    List<Decoded> reached = new ArrayList<>(List.of(kernel));
    BitSet seen = new BitSet();
    for (int done = 0; done < reached.size(); done++) {
      Slots caller = reached.get(done).slots();
      for (int i = 0; i < functions.size(); i++) {
        boolean called = caller.callsIndirectly || caller.callees.get(i);
        if (called && !seen.get(i) && !functions.get(i).slots().definition.kernel()) {
          seen.set(i);
          reached.add(functions.get(i));
        }
      }
    }
    return reached;
  }
}
