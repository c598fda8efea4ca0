package dev.longbow.arrow.internal.table;

import dev.longbow.arrow.input.Location;
import dev.longbow.arrow.input.RangeSource;
import dev.longbow.arrow.internal.codec.Chooser;
import dev.longbow.arrow.internal.scan.Format;
import dev.longbow.internal.spi.WarmUp;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.List;
import org.apache.arrow.vector.types.TimeUnit;

/** Lists and opens each format's {@linkplain Format#sample sample}, as a first reader will. */
public final class SampleReading implements WarmUp {
  /** For the service loader. */
  public SampleReading() {}

  @Override
  public void run() throws IOException {
    var reading = new Format.Options(false, TimeUnit.NANOSECOND);
    var request = new Request(null, 0, Long.MAX_VALUE, null, reading, Chooser.Mode.AUTO, null);
    for (Format format : Formats.ALL) {
      try (InputStream bytes = format.sample()) {
        var sample = new Sample(bytes.readAllBytes());
        var _ = new FileSet(sample.name(), Listing.ofLocations(List.of(sample))).schema(request);
      }
    }
  }

  private static final class Sample implements Location, RangeSource {
    private final byte[] bytes;

    Sample(byte[] bytes) {
      this.bytes = bytes;
    }

    @Override
    public String name() {
      return "sample";
    }

    @Override
    public boolean isFolder() {
      return false;
    }

    @Override
    public long size() {
      return bytes.length;
    }

    @Override
    public List<Location> list() {
      return List.of();
    }

    @Override
    public RangeSource open() {
      return this;
    }

    @Override
    public void read(long position, ByteBuffer into) {
      into.put(bytes, Math.toIntExact(position), into.remaining());
    }

    @Override
    public void close() {}
  }
}
