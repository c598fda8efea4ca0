package dev.longbow.testing;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.condition.DisabledIfSystemProperty;

/** A test class that a plain Maven build skips to stay quick. CI runs it. */
@Target(ElementType.TYPE)
@Retention(RetentionPolicy.RUNTIME)
@DisabledIfSystemProperty(
    named = "longbow.test.long",
    matches = "false",
    disabledReason = "needs -Dlongbow.test.long")
public @interface LongRun {}
