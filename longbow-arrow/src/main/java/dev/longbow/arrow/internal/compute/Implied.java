package dev.longbow.arrow.internal.compute;

import dev.longbow.arrow.internal.array.ArrayData;
import dev.longbow.arrow.internal.array.ArrayNode;
import dev.longbow.arrow.internal.array.HostValues;
import dev.longbow.arrow.internal.array.Layout;
import dev.longbow.arrow.internal.array.Region;
import dev.longbow.arrow.internal.compute.Rounds.Validity;
import dev.longbow.internal.spi.BuiltInKernel;

/** The jobs of {@code implied.cu}, which spells out what Arrow's layouts only imply. */
final class Implied {
  static final BuiltInKernel KERNEL = BuiltInKernel.beside(Implied.class, "implied");

  private static final int VALIDITY = 0;
  private static final int OFFSETS = 1;
  private static final int TILE_ROWS = 1024;

  private Implied() {}

  /**
   * The rows that are valid in an array and in its parent.
   *
   * @param parents a bit for each of the array's rows, or empty if all are valid
   */
  static Validity validity(KernelTable table, ArrayData array, Region parents) {
    Region bitmap = table.output(Layout.bitmapBytes(array.length()));
    Job job =
        table
            .add(KERNEL, Math.ceilDiv(array.length(), TILE_ROWS))
            .with(VALIDITY, array.length())
            .with(bitmap)
            .with(Rows.all(array).validity())
            .with(array.offset())
            .with(parents);
    return new Validity(bitmap, ArrayData.UNKNOWN_NULL_COUNT, job);
  }

  /** The offsets that the rows of a fixed-size list have, in integers of so many bytes. */
  static Region offsets(KernelTable table, ArrayNode lists, int width) {
    int size = lists.layout().width();
    long count = lists.array().length() + 1;
    if (Layout.times(count - 1, size) > HostValues.max(width)) {
      throw lists.bad("its items are too many for %d-bit offsets", Byte.SIZE * width);
    }
    Region offsets = table.output(Rounds.bytes(lists, width) + width);
    table
        .add(KERNEL, Math.ceilDiv(count, TILE_ROWS))
        .with(OFFSETS, count)
        .with(offsets)
        .with(width, size);
    return offsets;
  }
}
