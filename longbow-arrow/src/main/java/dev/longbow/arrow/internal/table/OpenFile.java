package dev.longbow.arrow.internal.table;

import dev.longbow.arrow.internal.array.BadDataException;
import dev.longbow.arrow.internal.scan.Contents;
import dev.longbow.arrow.internal.scan.Failures;
import dev.longbow.arrow.internal.scan.FileSource;
import dev.longbow.arrow.internal.scan.Groups;
import dev.longbow.arrow.internal.scan.Part;
import dev.longbow.arrow.internal.scan.Scan;
import dev.longbow.arrow.internal.scan.Stretch;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** A job whose file is open and agrees with the table. For one thread at a time. */
final class OpenFile {
  final FileJob job;
  final Contents contents;
  final FileSource source;
  final long footerBytes;
  private final Scan.Finder<Part> parts;
  private @Nullable Part first;
  private @Nullable Stretch counted;
  private double shareRead;
  boolean hasGivenParts;

  private OpenFile(FileJob job, Contents contents, Scan.Finder<Part> parts) {
    this.job = job;
    this.contents = contents;
    this.parts = parts;
    source = (FileSource) contents.source();
    footerBytes = source.longestHeapRead();
  }

  /** Takes over the contents, unless it throws. */
  static OpenFile of(FileJob job, Contents contents, Columns columns, Scan.Setup setup)
      throws IOException {
    try {
      Contents adapted = columns.adapt(contents);
      int[] positions = columns.positionsIn(adapted.schema());
      return new OpenFile(job, contents, adapted.parts(positions, job.groups(), setup));
    } catch (IOException | BadDataException e) {
      throw Failures.at(job.name(), e);
    }
  }

  /** Finds the first part now, which is all that many files have, to spare the reading thread. */
  void prepare() throws IOException {
    // Of a slow file, that could start to fetch what nobody has counted yet.
    first = source.isSlow() ? null : next();
  }

  /** Null at the end. */
  @Nullable Part next() throws IOException {
    try {
      Part part = first != null ? first : parts.next();
      first = null;
      return part;
    } catch (IOException | BadDataException e) {
      throw Failures.at(job.name(), source.changeOr(e));
    }
  }

  /** How many of the job's bytes count as read, once a batch of this stretch is delivered. */
  long bytesReadWith(Stretch stretch) {
    Groups groups = job.groups();
    double size = source.size();
    if (groups.seed() == null) {
      shareRead = Math.max(shareRead, stretch.end / size - groups.from());
    } else if (!stretch.equals(counted)) {
      shareRead += (stretch.end - stretch.start) / size;
      counted = stretch;
    }
    return Math.round(Math.min(1, shareRead / (groups.to() - groups.from())) * job.bytes());
  }
}
