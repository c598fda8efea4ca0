package dev.longbow.sim.internal.ptx.decode;

import dev.longbow.sim.internal.ptx.memory.Layout;
import dev.longbow.sim.internal.ptx.run.Frame;
import dev.longbow.sim.internal.ptx.run.FunctionCall;
import dev.longbow.sim.internal.ptx.run.Routine;
import dev.longbow.sim.internal.ptx.run.Warp;
import dev.longbow.sim.internal.ptx.syntax.Definition;
import dev.longbow.sim.internal.ptx.syntax.Operand;
import dev.longbow.sim.internal.ptx.syntax.PtxException;
import dev.longbow.sim.internal.ptx.syntax.Space;
import dev.longbow.sim.internal.ptx.syntax.Variable;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Gives the names and numbers in one function their places in a frame, and notes what it uses. */
final class Slots {
  private static final long LOCAL_GAP = 256;

  private record LocalAddress(long offset) {}

  final Addresses addresses;
  final Definition definition;
  final Set<Variable> sharedVariables = new LinkedHashSet<>();
  final BitSet callees = new BitSet();
  boolean callsIndirectly;

  private final Map<Object, Integer> registers = new HashMap<>();
  private final List<Routine.Storage> storage = new ArrayList<>();
  private final Map<Object, Integer> predicates = new HashMap<>();
  private final Layout locals = new Layout(0, LOCAL_GAP);
  private final Map<String, Integer> mentions = new HashMap<>();
  private int sites;

  Slots(Addresses addresses, Definition definition) {
    this.addresses = addresses;
    this.definition = definition;
    if (!definition.kernel()) {
      definition.parameters().forEach(this::local);
      definition.results().forEach(this::local);
    }
  }

  /** A register by its symbol, or a hidden one by a name that says what it is for. */
  int register(Object key) {
    return slot(key, _ -> new long[Warp.LANES]);
  }

  int predicate(Object key) {
    return predicates.computeIfAbsent(key, _ -> predicates.size() + 1);
  }

  int constant(long value) {
    long[] shared = SpecialRegisters.all(value);
    return slot(value, _ -> shared);
  }

  /** Holds the address of a variable in its space. */
  int address(Variable variable, long offset) {
    if (spaceOf(variable) == Space.LOCAL) {
      long inFrame = locals.addressOf(local(variable)) + offset;
      return slot(
          new LocalAddress(inFrame), frame -> SpecialRegisters.all(frame.localBase() + inFrame));
    }
    if (variable.space == Space.SHARED && !variable.external) {
      sharedVariables.add(variable);
    }
    return constant(addresses.of(variable) + offset);
  }

  /** Holds a special register, or the address of a function. */
  int undeclared(String name) {
    Routine.Storage special = SpecialRegisters.named(name);
    if (special != null) {
      return slot(name, special);
    } else if (name.matches("%reserved_smem_offset_(begin|0|1)")) {
      return address(addresses.reservedShared, 0);
    }
    return constant(FunctionCall.addressOf(addresses.function(name)));
  }

  /** The parameters of calls live in local memory. */
  Space spaceOf(Variable variable) {
    boolean ofKernel = definition.kernel() && definition.parameters().contains(variable);
    return variable.space == Space.PARAM && !ofKernel ? Space.LOCAL : variable.space;
  }

  /** Makes room for a variable in each frame. */
  Variable local(Variable variable) {
    locals.addressOf(variable);
    if (locals.end() > Frame.LOCAL_BYTES) {
      throw new PtxException("no thread has room for " + variable);
    }
    return variable;
  }

  /** Whether no other operand of the function has this name, so that nothing reads a result. */
  boolean isNamedOnce(Operand operand) {
    if (mentions.isEmpty()) {
      definition.body().forEach(statement -> statement.operands().forEach(this::count));
    }
    return operand instanceof Operand.Name name && mentions.getOrDefault(name.name(), 0) == 1;
  }

  int newSite() {
    return sites++;
  }

  Routine.Needs needs() {
    return new Routine.Needs(storage, predicates.size() + 1, sites, locals);
  }

  private void count(Operand operand) {
    switch (operand) {
      case Operand.Name name -> mentions.merge(name.name(), 1, Integer::sum);
      case Operand.Address(Operand base) -> count(base);
      case Operand.Group(List<Operand> members) -> members.forEach(this::count);
      default -> {} // None of the others reads a register that a load can write.
    }
  }

  private int slot(Object key, Routine.Storage where) {
    return registers.computeIfAbsent(
        key,
        _ -> {
          storage.add(where);
          return storage.size() - 1;
        });
  }
}
