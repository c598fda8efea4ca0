/** Batches as cuDF tables, and back, in the same GPU memory. */
@NullMarked
package dev.longbow.cudf;

import org.jspecify.annotations.NullMarked;
