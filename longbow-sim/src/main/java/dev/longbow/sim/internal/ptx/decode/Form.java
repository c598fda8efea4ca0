package dev.longbow.sim.internal.ptx.decode;

import dev.longbow.sim.internal.ptx.number.Rounding;
import dev.longbow.sim.internal.ptx.run.Flag;
import dev.longbow.sim.internal.ptx.run.Step;
import dev.longbow.sim.internal.ptx.syntax.Operand;
import dev.longbow.sim.internal.ptx.syntax.PtxException;
import dev.longbow.sim.internal.ptx.syntax.Statement;
import dev.longbow.sim.internal.ptx.syntax.Symbol;
import dev.longbow.sim.internal.ptx.syntax.Type;
import dev.longbow.sim.internal.ptx.syntax.Variable;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A statement being decoded. Its modifiers and operands are taken one by one, and any that are left
 * over make it unsupported: none is ever ignored by accident.
 */
final class Form {
  final Slots slots;
  final Statement statement;

  /** The opcode without modifiers. */
  final String name;

  private final List<String> modifiers;
  private int operandsUsed;

  Form(Statement statement, Slots slots) {
    this.statement = statement;
    this.slots = slots;
    modifiers = new ArrayList<>(List.of(statement.opcode().split("\\.", -1)));
    name = modifiers.removeFirst();
  }

  boolean take(String modifier) {
    return modifiers.remove(modifier);
  }

  /** Takes the first modifier that is among these, or returns an empty string. */
  String takeAny(String... choices) {
    List<String> wanted = List.of(choices);
    String found = modifiers.stream().filter(wanted::contains).findFirst().orElse("");
    modifiers.remove(found);
    return found;
  }

  String takeOne(String... choices) {
    String found = takeAny(choices);
    require(!found.isEmpty());
    return found;
  }

  /** Takes the hints that change nothing where one thread runs at a time. */
  void ignore(Pattern hints) {
    modifiers.removeIf(hints.asMatchPredicate());
  }

  /** Takes the first modifier that a function knows, and returns what it means. */
  <T> @Nullable T takeNamed(Function<String, @Nullable T> meaning) {
    for (String modifier : modifiers) {
      T found = meaning.apply(modifier);
      if (found != null) {
        modifiers.remove(modifier);
        return found;
      }
    }
    return null;
  }

  Type takeType() {
    Type type = takeNamed(Type::named);
    if (type == null || type == Type.B128) {
      throw unsupported();
    }
    return type;
  }

  /** Takes {@code .rn} and its like, each with this suffix. */
  @Nullable Rounding takeRounding(String suffix) {
    return takeNamed(
        Map.of(
                "rn" + suffix,
                Rounding.NEAREST,
                "rz" + suffix,
                Rounding.ZERO,
                "rm" + suffix,
                Rounding.DOWN,
                "rp" + suffix,
                Rounding.UP)
            ::get);
  }

  boolean hasFloatType() {
    return modifiers.stream().map(Type::named).anyMatch(type -> type != null && type.isFloat());
  }

  int operandCount() {
    return statement.operands().size();
  }

  Operand operand(int index) {
    require(index < operandCount());
    operandsUsed = Math.max(operandsUsed, index + 1);
    return statement.operands().get(index);
  }

  /** The members of a vector or a pair, or else the operand alone. */
  List<Operand> members(int index) {
    return switch (operand(index)) {
      case Operand.Group(List<Operand> members) -> members;
      case Operand.Pair(Operand first, Operand second) -> List.of(first, second);
      case Operand single -> List.of(single);
    };
  }

  @Nullable Symbol symbol(Operand operand) {
    return operand instanceof Operand.Name named ? statement.scope().find(named.name()) : null;
  }

  int source(int index, Type type) {
    return source(operand(index), type);
  }

  int source(Operand operand, Type type) {
    if (operand instanceof Operand.Literal literal) {
      return slots.constant(literal.as(type));
    } else if (operand instanceof Operand.Name(String named, long offset)) {
      Symbol symbol = symbol(operand);
      if (symbol instanceof Variable variable) {
        return slots.address(variable, offset);
      }
      require(offset == 0);
      return symbol == null ? slots.undeclared(named) : destination(operand);
    }
    throw unsupported();
  }

  int destination() {
    return destination(operand(0));
  }

  int destination(Operand operand) {
    return slots.register(declared(operand, false));
  }

  int predicate(Operand operand) {
    return slots.predicate(declared(operand, true));
  }

  Flag flag(Operand operand) {
    return switch (operand) {
      case Operand.Not(Operand negated) -> flag(negated).not();
      case Operand.Whole(long value) -> value == 0 ? Flag.FALSE : Flag.TRUE;
      default -> new Flag(predicate(operand), 0);
    };
  }

  /** The common shape: a destination, then so many sources of one type. */
  Step compute(Type type, int sources, LaneOperation operation) {
    int a = source(1, type);
    int b = sources > 1 ? source(2, type) : a;
    return Steps.compute(destination(), a, b, sources > 2 ? source(3, type) : a, operation);
  }

  void require(boolean condition) {
    if (!condition) {
      throw unsupported();
    }
  }

  void finish() {
    require(modifiers.isEmpty() && operandsUsed == operandCount());
  }

  PtxException unsupported() {
    return new PtxException(statement.opcode() + " is not supported");
  }

  private Object declared(Operand operand, boolean predicate) {
    if (!(operand instanceof Operand.Name(String named, long offset)) || offset != 0) {
      throw unsupported();
    } else if (named.equals("_")) {
      return "discarded";
    } else if (symbol(operand) instanceof Symbol.Register register
        && (register.type() == Type.PRED) == predicate) {
      return register;
    }
    throw new PtxException(named + " is not a " + (predicate ? "predicate" : "register"));
  }
}
