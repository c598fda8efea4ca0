package dev.longbow.contract;

import static dev.longbow.ElementType.INT64;
import static dev.longbow.ElementType.INT8;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import dev.longbow.DeviceBuffer;
import dev.longbow.DeviceReader;
import dev.longbow.DeviceWriter;
import dev.longbow.GpuSettings;
import dev.longbow.PinnedBuffer;
import dev.longbow.internal.spi.Services;
import dev.longbow.internal.spi.UploadPlan;
import dev.longbow.testing.LongRun;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.junit.jupiter.api.Test;

@LongRun
class LargeSizeTest extends Contract {
  private static final long SIZE = 2_384_040_000L;
  private static final long EDGE = 1L << 31;

  @Override
  GpuSettings settings() {
    return GpuSettings.defaults().withPinnedLimit(SIZE + 64 * MIB);
  }

  /** One test, since touching this much fresh memory is slow. */
  @Test
  void bytesOnBothSidesOfTwoGibibytesRoundTrip() throws IOException {
    PinnedBuffer host = own(gpu.pinned().allocate(SIZE));
    long[] places = {0, EDGE - 8, EDGE, SIZE - 8};
    for (long at : places) {
      host.segment().set(JAVA_LONG, at, at + 1);
    }
    DeviceBuffer buffer = allocate(SIZE);
    buffer.copyFrom(host, stream);
    host.deviceView().fill((byte) 0, stream);
    buffer.copyTo(host.segment(), stream);
    for (long at : places) {
      assertThat(host.segment().get(JAVA_LONG, at)).isEqualTo(at + 1);
      assertThat(buffer.as(INT64).slice(at / 8, 1).toArray(stream)).containsExactly(at + 1);
    }
    assertThatIllegalStateException().isThrownBy(() -> buffer.as(INT8).toArray(stream));

    try (DeviceWriter writer = gpu.newWriter(buffer, stream)) {
      writer.write(ByteBuffer.wrap(random(16)), EDGE - 8);
      assertThat(writer.position()).isEqualTo(EDGE + 8);
    }
    try (DeviceReader reader = gpu.newReader(buffer, stream)) {
      assertThat(bytesOf(reader.readSliceAt(EDGE - 8, 16))).isEqualTo(random(16));
      assertThat(reader.readSlice(Long.MAX_VALUE).size()).isEqualTo(SIZE);
    }

    UploadPlan plan = new UploadPlan(SIZE);
    plan.add(0, SIZE - 8, (position, to) -> to.fill((byte) (position >>> 31)), EDGE);
    buffer.close();
    DeviceBuffer planned = own(Services.of(stream).upload(plan, gpu));
    assertThat(bytesOf(planned.slice(0, 8))).containsOnly(1);
    assertThat(bytesOf(planned.slice(SIZE - 10, 4))).containsExactly(2, 2, 0, 0);
  }
}
