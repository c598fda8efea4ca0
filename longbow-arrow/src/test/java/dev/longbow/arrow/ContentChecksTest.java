package dev.longbow.arrow;

import static dev.longbow.arrow.testing.TestBatches.INT32;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.longbow.DeviceBuffer;
import dev.longbow.Gpu;
import dev.longbow.GpuSettings;
import dev.longbow.arrow.input.BadInputException;
import dev.longbow.arrow.message.DeviceMessages;
import dev.longbow.arrow.schema.BatchField;
import dev.longbow.arrow.schema.BatchSchema;
import dev.longbow.arrow.testing.TestBatches;
import dev.longbow.testing.AlteredDriver;
import dev.longbow.testing.TestGate;
import dev.longbow.testing.TestGpu;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CancellationException;
import java.util.concurrent.Semaphore;
import java.util.stream.IntStream;
import org.apache.arrow.vector.types.DateUnit;
import org.apache.arrow.vector.types.TimeUnit;
import org.apache.arrow.vector.types.UnionMode;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.DictionaryEncoding;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ContentChecksTest {
  private static final String OK = "ok";
  private static final byte[] NONE = {};
  private static final BatchField TEXT = BatchField.of("a", new ArrowType.Utf8());
  private static final BatchField ITEM = BatchField.of("item", INT32);

  @RegisterExtension final TestGpu test = new TestGpu();
  @TempDir Path folder;

  private static byte[] padded(byte[] bytes) {
    return Arrays.copyOf(bytes, Math.ceilDiv(bytes.length, 8) * 8);
  }

  private static byte[] ints(int... values) {
    return padded(CraftedStream.ints(values));
  }

  private static byte[] longs(long... values) {
    return MemorySegment.ofArray(values).toArray(ValueLayout.JAVA_BYTE);
  }

  private static byte[] hex(String digits) {
    return padded(HexFormat.of().parseHex(digits));
  }

  /** "ok", or what follows the column's name in the error: the same for a file and a pipe. */
  private String verdict(CraftedStream stream, boolean validate) throws IOException {
    ReadOptions options = ReadOptions.defaults().withValidation(validate).withName("in");
    Path file = Files.write(folder.resolve("crafted"), stream.bytes());
    List<String> verdicts = new ArrayList<>();
    for (var input : List.of(Files.newByteChannel(file), TestBatches.pipe(stream.bytes()))) {
      try {
        TestBatches.drain(DeviceBatchReader.open(input, test.stream(), options));
        verdicts.add(OK);
      } catch (BadInputException e) {
        verdicts.add(e.getMessage().replaceFirst("in: .* at byte \\d+: column '.*?': ", ""));
      }
    }
    assertThat(verdicts.getLast()).isEqualTo(verdicts.getFirst());
    assertThat(test.gpu().allocatedBytes()).isZero();
    return verdicts.getFirst();
  }

  private String byDefault(CraftedStream stream) throws IOException {
    return verdict(stream, false);
  }

  private String onlyValidated(CraftedStream stream) throws IOException {
    assertThat(byDefault(stream)).isEqualTo(OK);
    return verdict(stream, true);
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 30, 31, 4095, 4096, 8998})
  void anOffsetThatGoesBackIsFoundInAnyRow(int row) throws IOException {
    int[] offsets = IntStream.rangeClosed(1, 9001).toArray();
    var stream = new CraftedStream(TEXT).batch(9000, 0, NONE, ints(offsets), new byte[9008]);
    assertThat(byDefault(stream)).isEqualTo(OK);
    offsets[row + 1] = 0;
    assertThat(byDefault(stream.batch(9000, 0, NONE, ints(offsets), new byte[9008])))
        .isEqualTo("row %d: offset 0 is outside %d to 9008", row, row + 1);
  }

  @Test
  void offsetsStayWithinTheirDataEvenForNulls() throws IOException {
    var large = BatchField.of("a", new ArrowType.LargeBinary());
    assertThat(
            byDefault(
                new CraftedStream(large)
                    .batch(2, 1, hex("01"), longs(0, 1, 1L << 32), new byte[8])))
        .isEqualTo("row 1: offset 4294967296 is outside 1 to 8");
    assertThat(byDefault(new CraftedStream(TEXT).batch(1, 0, NONE, ints(-1, 1), new byte[8])))
        .isEqualTo("row 0: offset -1 is outside 0 to 8");
    var list = new CraftedStream(BatchField.of("a", new ArrowType.List(), ITEM)).children(2);
    assertThat(byDefault(list.batch(1, 0, NONE, ints(0, 3), NONE, ints(1, 2))))
        .isEqualTo("row 0: offset 3 is outside 0 to 2");
    var views = new CraftedStream(BatchField.of("a", new ArrowType.ListView(), ITEM)).children(2);
    assertThat(byDefault(views.batch(2, 0, NONE, ints(1, 2), ints(1, 0), NONE, ints(1, 2))))
        .isEqualTo(OK);
    assertThat(byDefault(views.batch(2, 0, NONE, ints(0, 1), ints(2, 2), NONE, ints(1, 2))))
        .isEqualTo("row 1: 2 items at offset 1 are outside 0 to 2");
  }

  @ParameterizedTest
  @ValueSource(ints = {2, 63, 64, 65, 300_001})
  void aNullCountIsThatOfTheRowsBitsAlone(int rows) throws IOException {
    byte[] bits = padded(new byte[rows / 8 + 1]);
    Arrays.fill(bits, (byte) -1);
    bits[(rows - 1) / 8] ^= (byte) (1 << (rows - 1) % 8);
    var stream = new CraftedStream(BatchField.of("a", new ArrowType.Bool()));
    assertThat(byDefault(stream.batch(rows, 1, bits, bits).batch(rows, -1, bits, bits)))
        .isEqualTo(OK);
    assertThat(byDefault(stream.batch(rows, 2, bits, bits)))
        .isEqualTo("its null count is 2, but it has 1 nulls");
  }

  private static CraftedStream view(int nulls, int... view) {
    return new CraftedStream(BatchField.of("a", new ArrowType.Utf8View()))
        .dataBuffers(2)
        .batch(1, nulls, hex("00"), ints(view), new byte[8], "aaaaaaaabbbbbbbb".getBytes(UTF_8));
  }

  @Test
  void viewsStayWithinTheirBuffersUnlessTheyAreNull() throws IOException {
    String outside = "row 0: its view points outside the data buffers";
    assertThat(onlyValidated(view(0, 13, 0x61616161, 1, 3))).isEqualTo(OK);
    assertThat(onlyValidated(view(1, 99, 0, 9, -9))).isEqualTo(OK);
    assertThat(byDefault(view(0, 13, 0, 1, 4))).isEqualTo(outside);
    assertThat(byDefault(view(0, 13, 0, 0, 0))).isEqualTo(outside);
    assertThat(byDefault(view(0, 13, 0, 2, 0))).isEqualTo(outside);
    assertThat(byDefault(view(0, 13, 0, -1, 0))).isEqualTo(outside);
    assertThat(byDefault(view(0, 13, 0, 1, -1))).isEqualTo(outside);
    assertThat(byDefault(view(0, -2, 0, 0, 0))).isEqualTo("row 0: its view has length -2");
    assertThat(onlyValidated(view(0, 13, 0, 1, 3))).contains("the prefix in its view differs");
    assertThat(onlyValidated(view(0, 1, 0x61, 0, 1))).contains("padding of its view is not zero");
    assertThat(onlyValidated(view(0, 1, 0xFF, 0, 0))).contains("not UTF-8");
  }

  private static CraftedStream denseUnion(String ids, int... offsets) {
    var type = new ArrowType.Union(UnionMode.Dense, new int[] {5, 127});
    return new CraftedStream(BatchField.of("a", type, ITEM, ITEM))
        .children(2, 1)
        .batch(offsets.length, 0, hex(ids), ints(offsets), NONE, ints(1, 2), NONE, ints(3));
  }

  @Test
  void unionsNameTheirOwnChildrenAndRows() throws IOException {
    assertThat(onlyValidated(denseUnion("057f05", 0, 0, 1))).isEqualTo(OK);
    assertThat(byDefault(denseUnion("0506", 0, 0)))
        .isEqualTo(
            "row 1: type id 6 is not one of the union's, as when Arrow Java leaves a row unwritten");
    assertThat(byDefault(denseUnion("ff", 0))).contains("type id -1");
    assertThat(byDefault(denseUnion("057f", 1, 1))).startsWith("row 1: offset 1 ");
    assertThat(byDefault(denseUnion("05", -1))).startsWith("row 0: offset -1 ");
    assertThat(onlyValidated(denseUnion("057f05", 1, 0, 0)))
        .startsWith("row 2: offset 0 goes back");
  }

  private static CraftedStream runs(int rows, int... ends) {
    BatchField runEnds = BatchField.of("run_ends", INT32).withNullable(false);
    return new CraftedStream(BatchField.of("a", new ArrowType.RunEndEncoded(), runEnds, ITEM))
        .children(ends.length, ends.length)
        .batch(rows, 0, NONE, ints(ends), NONE, ints(ends));
  }

  @Test
  void runsRiseAndCoverTheRows() throws IOException {
    assertThat(onlyValidated(runs(5, 2, 6))).isEqualTo(OK);
    assertThat(byDefault(runs(5, 2, 2, 5))).isEqualTo("row 1: run end 2 does not come after 2");
    assertThat(byDefault(runs(5, 0, 5))).isEqualTo("row 0: run end 0 does not come after 0");
    assertThat(byDefault(runs(5, 2, 4))).isEqualTo("its runs end at row 4 of 5");
  }

  private static CraftedStream encoded(boolean signed) {
    var encoding = new DictionaryEncoding(0, false, new ArrowType.Int(8, signed));
    return new CraftedStream(BatchField.of("a", INT32).withDictionary(encoding))
        .dictionary(false, 200, NONE, ints(new int[200]));
  }

  @Test
  void indicesFitTheDictionaryOfTheirOwnTime() throws IOException {
    assertThat(byDefault(encoded(false).batch(2, 1, hex("01"), hex("c7ff")))).isEqualTo(OK);
    assertThat(byDefault(encoded(false).batch(3, 0, NONE, hex("00c8ff"))))
        .isEqualTo("row 1: index 200 is outside its dictionary of 200");
    assertThat(byDefault(encoded(true).batch(1, 0, NONE, hex("c7"))))
        .startsWith("row 0: index -57 is outside");
    CraftedStream grown = encoded(false).dictionary(true, 1, NONE, ints(7));
    assertThat(byDefault(grown.batch(1, 0, NONE, hex("c8")))).isEqualTo(OK);
    assertThat(byDefault(grown.dictionary(false, 1, NONE, ints(7)).batch(1, 0, NONE, hex("01"))))
        .isEqualTo("row 0: index 1 is outside its dictionary of 1");
  }

  private static CraftedStream structOfEmptyDictionary(int nulls, String indices) {
    BatchField words =
        ITEM.withDictionary(new DictionaryEncoding(0, false, new ArrowType.Int(8, true)));
    return new CraftedStream(BatchField.of("a", new ArrowType.Struct(), words))
        .dictionary(false, 0, NONE, NONE)
        .children(2)
        .batch(2, nulls, hex("00"), NONE, hex(indices));
  }

  @Test
  void theIndicesThatPyarrowPutsUnderNullStructsBecomeNulls() throws IOException {
    byte[] bytes = structOfEmptyDictionary(2, "0000").bytes();
    try (var reader = DeviceBatchReader.open(TestBatches.pipe(bytes), test.stream());
        DeviceBatch batch = reader.read()) {
      DeviceColumn indices = batch.column(0).child(0);
      assertThat(indices.nullCount(test.stream())).isEqualTo(2);
      assertThat(indices.slice(1, 1).nullCount(test.stream())).isOne();
    }
    assertThat(onlyValidated(structOfEmptyDictionary(2, "0000"))).contains("dictionary of 0");
    assertThat(byDefault(structOfEmptyDictionary(2, "0001"))).contains("dictionary of 0");
    assertThat(byDefault(structOfEmptyDictionary(0, "0000"))).contains("dictionary of 0");
  }

  @Test
  void textIsJudgedAsTheJdkJudgesIt() throws IOException {
    var random = new Random(14);
    String[] pieces = "41 c2a9 e0a080 ed9fbf efbfbf f0908080 f48fbfbf".split(" ", -1);
    String[] faults =
        "80 c0af c2 e080af e0a0 eda080 f08f8080 f0908080bf f4908080 f5 ff".split(" ", -1);
    int refused = 0;
    for (int round = 0; round < 80; round++) {
      var digits = new ArrayList<String>();
      for (int left = random.nextInt(round % 2 == 0 ? 4 : 200); left > 0; left--) {
        digits.add(pieces[random.nextInt(pieces.length)]);
      }
      if (round % 4 < 2) {
        digits.add(random.nextInt(digits.size() + 1), faults[round / 4 % faults.length]);
      }
      byte[] text = HexFormat.of().parseHex(String.join("", digits));
      // The row after it is null, and would complete a sequence that is cut off.
      byte[] data = padded(CraftedStream.join(new byte[] {'a'}, text, hex("808080")));
      byte[] offsets = ints(0, 1, 1 + text.length, 4 + text.length);
      String verdict = verdict(new CraftedStream(TEXT).batch(3, 1, hex("03"), offsets, data), true);
      try {
        UTF_8.newDecoder().decode(ByteBuffer.wrap(text));
        assertThat(verdict).as("%s", digits).isEqualTo(OK);
      } catch (CharacterCodingException _) {
        assertThat(verdict).as("%s", digits).isEqualTo("row 1: its text is not UTF-8");
        refused++;
      }
    }
    assertThat(refused).isEqualTo(40);
  }

  @ParameterizedTest
  @ValueSource(ints = {32, 64, 128, 256})
  void decimalsHaveAtMostTheirDigits(int bits) throws IOException {
    int digits = (int) ((bits - 1) * Math.log10(2));
    BigInteger limit = BigInteger.TEN.pow(digits);
    BigInteger most = limit.subtract(BigInteger.ONE);
    BigInteger least = BigInteger.ONE.shiftLeft(bits - 1).negate();
    for (BigInteger value :
        List.of(BigInteger.ZERO, most, most.negate(), limit, limit.negate(), least)) {
      byte[] bytes = new byte[bits / 8];
      IntStream.range(0, bytes.length).forEach(i -> bytes[i] = value.shiftRight(8 * i).byteValue());
      var field = BatchField.of("a", new ArrowType.Decimal(digits, 0, bits));
      assertThat(onlyValidated(new CraftedStream(field).batch(1, 0, NONE, padded(bytes))))
          .as("%s", value)
          .isEqualTo(
              value.abs().compareTo(limit) < 0
                  ? OK
                  : "row 0: its value has more than " + digits + " digits");
    }
  }

  @Test
  void timesAndDatesAreWithinTheirRanges() throws IOException {
    var times = new CraftedStream(BatchField.of("a", new ArrowType.Time(TimeUnit.SECOND, 32)));
    assertThat(onlyValidated(times.batch(3, 1, hex("05"), ints(86_399, -1, 86_400))))
        .isEqualTo("row 2: its time is not within a day");
    var dates = new CraftedStream(BatchField.of("a", new ArrowType.Date(DateUnit.MILLISECOND)));
    assertThat(onlyValidated(dates.batch(2, 0, NONE, longs(-86_400_000, 1))))
        .isEqualTo("row 1: its date is not a whole number of days");
  }

  @Test
  void theBatchesBeforeADamagedOneAreDelivered() throws IOException {
    var stream = new CraftedStream(TEXT);
    for (int end : new int[] {1, 2, 9, 3}) {
      stream.batch(1, 0, NONE, ints(0, end), new byte[8]);
    }
    try (var reader =
        DeviceBatchReader.open(Files.write(folder.resolve("f"), stream.bytes()), test.stream())) {
      reader.read().close();
      reader.read().close();
      for (int again = 0; again < 2; again++) {
        assertThatThrownBy(reader::read)
            .isInstanceOf(BadInputException.class)
            .hasMessageContainingAll("batch 2 at byte", "column 'a': row 0: offset 9");
      }
    }
  }

  @Test
  void aDeviceMessageIsCheckedToo() {
    byte[] stream = new CraftedStream(TEXT).batch(2, 0, NONE, ints(0, 99, 1), new byte[8]).bytes();
    int schemaBytes = new CraftedStream(TEXT).bytes().length;
    DeviceBuffer message =
        test.own(
            test.gpu().copyOf(MemorySegment.ofArray(stream).asSlice(schemaBytes), test.stream()));
    assertThatThrownBy(() -> DeviceMessages.read(message, BatchSchema.of(TEXT), test.stream()))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessage("column 'a': row 0: offset 99 is outside 0 to 8");
  }

  @Test
  void theFirstCheckDoesNotWaitForTheUsersRunningKernel() throws IOException {
    var stream = new CraftedStream(TEXT).batch(1, 0, NONE, ints(0, 1), new byte[8]);
    try (TestGate _ = test.hold(test.stream())) {
      assertThat(byDefault(stream)).isEqualTo(OK);
    }
  }

  /** Each batch is a load of its own, and crosses in one copy. */
  private Path fileOfLoads(int batches) throws IOException {
    int bytes = 2100 << 10;
    var stream = new CraftedStream(TEXT);
    for (int i = 0; i < batches; i++) {
      stream.batch(1, 0, NONE, ints(0, bytes), new byte[bytes]);
    }
    return Files.write(folder.resolve("f"), stream.bytes());
  }

  @Test
  @Timeout(60)
  void batchesThatHaveArrivedShareALaunch() throws Exception {
    int batches = 24;
    var driver = new AlteredDriver(test.driver());
    Gpu gpu =
        test.own(driver.newRuntime().open(test.ordinal(), GpuSettings.defaults().withThreads(1)));
    var copies = new Semaphore(0);
    driver.before("copy", copies::release);
    try (var reader = DeviceBatchReader.open(fileOfLoads(batches), test.own(gpu.newStream()))) {
      reader.read().close();
      copies.acquire(batches);
      TestBatches.drain(reader);
    }
    assertThat(driver.asked("launch")).isBetween(1L, batches / 2L);
  }

  @Test
  @Timeout(60)
  void aBatchIsDeliveredThoughLaterOnesStallOrItsReadIsInterrupted() throws IOException {
    // Enough for the reader to wait for later ones, which it does not at first.
    int batches = 24;
    Path file = fileOfLoads(batches);
    var driver = new AlteredDriver(test.driver());
    Gpu gpu =
        test.own(driver.newRuntime().open(test.ordinal(), GpuSettings.defaults().withThreads(1)));
    var copies = new Semaphore(0);
    driver.before("copy", copies::acquireUninterruptibly);
    try (var reader = DeviceBatchReader.open(file, test.own(gpu.newStream()))) {
      try {
        for (int i = 0; i < batches; i++) {
          copies.release();
          driver.before("launch", i % 2 == 0 ? Thread.currentThread()::interrupt : () -> {});
          try {
            reader.read().close();
          } catch (CancellationException _) {
            assertThat(Thread.interrupted()).isTrue();
            driver.before("launch", () -> {});
            reader.read().close();
          }
          Thread.interrupted();
        }
        assertThat(reader.read()).isNull();
      } finally {
        copies.release(batches);
      }
    }
  }

  @Test
  void onlyTheInputsOwnFaultsAreABadInput() {
    byte[] bytes = new CraftedStream(TEXT).bytes();
    for (Exception trouble :
        List.of(new IOException("disk"), new IllegalArgumentException("bug"))) {
      var failing =
          new ByteArrayInputStream(bytes) {
            @Override
            public synchronized int read(byte[] into, int offset, int length) {
              return available() > 0 ? super.read(into, offset, length) : sneak(trouble);
            }
          };
      assertThatThrownBy(() ->
              TestBatches.drain(
                  DeviceBatchReader.open(Channels.newChannel(failing), test.stream())))
          .isExactlyInstanceOf(trouble.getClass());
    }
  }

  @SuppressWarnings("unchecked")
  private static <E extends Exception> int sneak(Exception thrown) throws E {
    throw (E) thrown;
  }
}
