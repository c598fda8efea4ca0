package dev.longbow.arrow.internal.table;

import dev.longbow.arrow.internal.scan.Scan;

/** The scan of a reader's jobs, whose failures name the file. */
interface Batches extends Scan {
  /** Where the last batch came from. */
  FileJob latest();

  /** Any thread may ask. */
  long bytesRead();
}
