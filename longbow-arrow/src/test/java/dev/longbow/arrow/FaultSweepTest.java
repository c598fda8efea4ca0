package dev.longbow.arrow;

import static dev.longbow.testing.FaultSweep.STAGED_BYTES;
import static dev.longbow.testing.FaultSweep.await;
import static dev.longbow.testing.FaultSweep.sweep;
import static org.assertj.core.api.Assertions.assertThat;

import dev.longbow.DeviceBuffer;
import dev.longbow.DeviceTensor;
import dev.longbow.ElementType;
import dev.longbow.GpuFatalException;
import dev.longbow.GpuOutOfMemoryException;
import dev.longbow.GpuStream;
import dev.longbow.arrow.c.ArrowStruct;
import dev.longbow.arrow.c.DeviceExporter;
import dev.longbow.arrow.c.DeviceImporter;
import dev.longbow.arrow.c.DeviceType;
import dev.longbow.arrow.message.DeviceMessages;
import dev.longbow.arrow.schema.BatchField;
import dev.longbow.arrow.schema.Metadata;
import dev.longbow.arrow.tensor.ColumnTensors;
import dev.longbow.arrow.tensor.Nulls;
import dev.longbow.arrow.testing.SampleFiles;
import dev.longbow.arrow.testing.ScriptedReader;
import dev.longbow.arrow.testing.TestBatches;
import dev.longbow.arrow.vector.HostBatch;
import dev.longbow.arrow.vector.Vectors;
import dev.longbow.sim.Simulator;
import dev.longbow.testing.LongRun;
import dev.longbow.testing.TestGpu;
import dev.longbow.testing.Warnings;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BiFunction;
import java.util.stream.Stream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.VectorUnloader;
import org.apache.arrow.vector.compression.CompressionUtil.CodecType;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.ipc.ArrowStreamReader;
import org.apache.arrow.vector.ipc.message.ArrowRecordBatch;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.DictionaryEncoding;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.function.ThrowingSupplier;
import org.junit.jupiter.api.io.TempDir;

/** Every operation on batches that calls the driver. */
@LongRun
class FaultSweepTest {
  private static final List<String> COLUMNS = List.of("int", "string", "words");

  @RegisterExtension final Warnings warnings = new Warnings();
  @TempDir Path folder;

  /** Passes a batch through the operation, and returns the result in some form. */
  private interface Trip {
    byte[] run(DeviceBatch batch, GpuStream stream) throws Throwable;
  }

  private interface Setup {
    ThrowingSupplier<byte[]> prepare(TestGpu test, GpuStream stream) throws Throwable;
  }

  @TestFactory
  Stream<DynamicTest> files() throws IOException {
    Path large = folder.resolve("large");
    try (TestGpu test = new TestGpu(Simulator.builder())) {
      TestBatches.counting(large, IpcFormat.STREAM, 2, STAGED_BYTES / 8, test.stream());
    }
    byte[] bytes = Files.readAllBytes(large);
    ReadOptions options =
        ReadOptions.defaults()
            .withColumns(List.of("string"))
            .withBatches(0, 3)
            .withValidation(true);
    ReadOptions first = ReadOptions.defaults().withBatches(0, 1);
    ReadOptions onGpu = first.withColumns(List.of("string")).withDecoding(Decoding.GPU);
    Path deltas = SampleFiles.get("deltas.arrows");
    Path compressed = SampleFiles.get("lz4.arrow");
    byte[] piped = Files.readAllBytes(SampleFiles.get("zstd.arrows"));
    Path keyed = folder.resolve("keyed");
    for (String keys : List.of("k=x", "k=__HIVE_DEFAULT_PARTITION__")) {
      Path file = Files.createDirectories(keyed.resolve(keys)).resolve("file");
      Files.write(
          file,
          new CraftedStream(BatchField.of("a", TestBatches.INT32))
              .batch(1, 0, new byte[0], new byte[8])
              .bytes());
    }
    return Stream.of(
        sweep(
            "read ahead and write",
            (_, _, stream) ->
                () -> assertSame(written(DeviceBatchReader.open(large, stream), stream), bytes)),
        sweep(
            "read a pipe",
            (_, _, stream) ->
                () -> {
                  try (var reader = DeviceBatchReader.open(TestBatches.pipe(bytes), stream)) {
                    TestBatches.assertCounts(reader.read(), 0, stream);
                  }
                }),
        compared(
            "decompress and validate",
            (_, stream) ->
                () -> written(DeviceBatchReader.open(compressed, stream, options), stream)),
        compared(
            "decompress from a pipe",
            (_, stream) ->
                () ->
                    written(
                        DeviceBatchReader.open(
                            TestBatches.pipe(piped), stream, options.withBatches(0, 1)),
                        stream)),
        compared(
            "decode on the GPU",
            (_, stream) ->
                () -> written(DeviceBatchReader.open(compressed, stream, onGpu), stream)),
        compared(
            "decode a pipe on the GPU",
            (_, stream) ->
                () ->
                    written(
                        DeviceBatchReader.open(TestBatches.pipe(piped), stream, onGpu), stream)),
        compared(
            "read a folder with keys",
            (_, stream) -> () -> written(TableReader.open(keyed, stream), stream)),
        compared(
            "join deltas",
            (_, stream) ->
                () ->
                    written(
                        DeviceBatchReader.open(deltas, stream, options.withBatches(2, 1)), stream)),
        compared(
            "compress on the workers",
            (_, stream) ->
                () ->
                    written(DeviceBatchReader.open(large, stream, first), stream, Compression.LZ4)),
        compared(
            "compress deltas",
            (_, stream) ->
                () ->
                    written(
                        DeviceBatchReader.open(deltas, stream, options.withBatches(1, 2)),
                        stream,
                        Compression.ZSTD)),
        compared(
            "write deltas in the file format",
            (_, stream) ->
                () ->
                    Files.readAllBytes(
                        TestBatches.copy(
                            DeviceBatchReader.open(deltas, stream, options.withBatches(1, 2)),
                            folder.resolve("out"),
                            IpcFormat.FILE,
                            stream))));
  }

  @TestFactory
  Stream<DynamicTest> batches() {
    return Stream.of(
        trip(
            "copy a slice",
            (batch, stream) -> {
              try (DeviceBatch copy = batch.copyTo(stream.gpu(), stream)) {
                return written(copy, stream);
              }
            }),
        trip(
            "device message",
            (batch, stream) -> {
              try (DeviceBuffer message = DeviceMessages.serialize(batch, stream);
                  DeviceBatch back =
                      DeviceMessages.read(
                          message,
                          batch.schema(),
                          DeviceMessages.dictionaries(batch),
                          stream,
                          stream.gpu())) {
                return written(back, stream);
              }
            }),
        compared(
            "copy from another GPU",
            (test, stream) -> {
              DeviceBatch batch =
                  sample(test, test.own(test.secondGpu().newStream()), List.of("string"));
              return () -> {
                try (DeviceBatch copy = batch.copyTo(stream.gpu(), stream)) {
                  return written(copy, stream);
                }
              };
            }),
        trip(
            "copy views and runs",
            List.of("view", "runs"),
            (batch, stream) -> {
              batch.copyTo(stream.gpu(), stream).close();
              return new byte[] {(byte) batch.column("view").nullCount(stream)};
            }),
        trip(
            "build a string column",
            (batch, stream) -> {
              DeviceColumn text = batch.column("string");
              DeviceColumn built =
                  DeviceColumn.builder(text.field(), text.length())
                      .buffers(text.offsets(), text.data())
                      .build(stream);
              return built.offsets().as(ElementType.INT8).toArray(stream);
            }),
        trip(
            "build a column",
            (batch, stream) -> {
              try (DeviceBuffer bitmap =
                      stream.gpu().copyOf(MemorySegment.ofArray(new byte[] {5}), stream);
                  DeviceBatch built =
                      DeviceBatch.of(
                          DeviceColumn.builder(BatchField.of("n", TestBatches.INT32), 3)
                              .validity(bitmap)
                              .buffers(batch.column("int").values())
                              .build(stream))) {
                assertThat(built.column(0).nullCount(stream)).isOne();
                return written(built, stream);
              }
            }));
  }

  @TestFactory
  Stream<DynamicTest> reshaping() {
    return Stream.of(
        reshaped(
            "take, with a second level",
            (numbers, stream) -> {
              DeviceColumn column = numbers.column(0);
              var field = BatchField.of("lists", ArrowType.ListView.INSTANCE, column.field());
              try (DeviceBatch lists =
                  DeviceBatch.of(
                      DeviceColumn.builder(field, column.length())
                          .buffers(column.values(), column.values())
                          .children(column)
                          .build(stream))) {
                return List.of(lists.take(column, stream.gpu(), stream));
              }
            }),
        reshaped(
            "filter",
            (numbers, stream) -> {
              DeviceColumn mask =
                  DeviceColumn.builder(BatchField.of("mask", ArrowType.Bool.INSTANCE), 4)
                      .buffers(numbers.column(0).values())
                      .build(stream);
              return List.of(numbers.filter(mask, stream.gpu(), stream));
            }),
        reshaped(
            "concatenate, with differing dictionaries",
            (numbers, stream) -> {
              DeviceColumn column = numbers.column(0);
              var field = column.field().withDictionary(new DictionaryEncoding(0, false, null));
              ColumnBuilder coded = DeviceColumn.builder(field, 4).buffers(column.values());
              try (DeviceBatch first = DeviceBatch.of(coded.dictionary(column).build(stream));
                  DeviceBatch second =
                      DeviceBatch.of(coded.dictionary(column.slice(1, 3)).build(stream))) {
                return List.of(
                    DeviceBatch.concatenate(List.of(first, second), stream.gpu(), stream));
              }
            }),
        reshaped(
            "grow a dictionary by a value for its nulls, and decode it to another type",
            (numbers, stream) -> {
              DeviceColumn column = numbers.column(0);
              var field = column.field().withDictionary(new DictionaryEncoding(0, false, null));
              ColumnBuilder coded =
                  DeviceColumn.builder(field, 4).validity(column.values()).buffers(column.values());
              var narrow = List.of(BatchField.of("n", new ArrowType.Int(8, true)));
              try (DeviceBatch holed = DeviceBatch.of(coded.dictionary(column).build(stream));
                  DeviceBatch filled = holed.fillNull(Map.of("n", 9), stream.gpu(), stream)) {
                return List.of(filled.cast(narrow, stream.gpu(), stream));
              }
            }),
        reshaped(
            "partition",
            (numbers, stream) -> numbers.partition(numbers.column(0), 3, stream.gpu(), stream)));
  }

  private static DynamicTest reshaped(
      String name, BiFunction<DeviceBatch, GpuStream, List<DeviceBatch>> operation) {
    return compared(
        name,
        (test, stream) -> {
          DeviceBatch numbers = test.own(TestBatches.ints("n", stream, 2, 1, 0, 2));
          return () -> {
            List<DeviceBatch> results = operation.apply(numbers, stream);
            try {
              DeviceColumn last = results.getLast().column(0);
              return (last.childCount() == 0 ? last : last.child(0))
                  .values()
                  .as(ElementType.INT8)
                  .toArray(stream);
            } finally {
              results.forEach(DeviceBatch::close);
            }
          };
        });
  }

  @TestFactory
  Stream<DynamicTest> vectors() {
    return Stream.of(
        trip(
            "download and upload",
            (batch, stream) -> {
              try (BufferAllocator allocator =
                      Vectors.pinnedAllocator(stream.gpu(), Long.MAX_VALUE);
                  HostBatch host = Vectors.download(batch, allocator, stream);
                  DeviceBatch back = Vectors.upload(host, stream)) {
                return written(back, stream);
              }
            }),
        trip(
            "download to a future",
            (batch, stream) -> {
              try (var allocator = new RootAllocator();
                  HostBatch host = await(Vectors.downloadAsync(batch, allocator, stream))) {
                return host.contentToTSVString().getBytes(StandardCharsets.UTF_8);
              }
            }),
        trip(
            "upload a vector and a compressed record batch",
            List.of("string"),
            (batch, stream) -> {
              try (var allocator = new RootAllocator();
                  HostBatch host = Vectors.download(batch, allocator, stream);
                  DeviceBatch alone = Vectors.upload(host.getVector(0), stream);
                  ArrowRecordBatch packed =
                      new VectorUnloader(
                              host, true, Vectors.codecs().createCodec(CodecType.ZSTD), true)
                          .getRecordBatch();
                  DeviceBatch unpacked = Vectors.upload(packed, host.getSchema(), stream);
                  DeviceBatch both = alone.add(unpacked.column(0).withName("again"))) {
                return written(both, stream);
              }
            }),
        trip(
            "cancel a download",
            (batch, stream) -> {
              try (var allocator = new RootAllocator()) {
                var download = Vectors.downloadAsync(batch, allocator, stream);
                if (!download.cancel(true)) {
                  await(download).close();
                }
              }
              return batch.column("int").values().as(ElementType.INT8).toArray(stream);
            }),
        compared(
            "Arrow's readers, both ways",
            (test, stream) -> {
              byte[] bytes = written(sample(test, stream, COLUMNS), stream);
              return () -> {
                try (var allocator = new RootAllocator();
                    DeviceBatchReader up =
                        Vectors.uploading(
                            new ArrowStreamReader(TestBatches.pipe(bytes), allocator), stream);
                    ArrowReader down = Vectors.downloading(up, allocator, stream)) {
                  assertThat(down.loadNextBatch()).isTrue();
                  return down.getVectorSchemaRoot()
                      .contentToTSVString()
                      .getBytes(StandardCharsets.UTF_8);
                }
              };
            }));
  }

  @TestFactory
  Stream<DynamicTest> interchange() {
    Stream<DynamicTest> arrays =
        Stream.of(DeviceType.values())
            .map(type ->
                trip(
                    "export and import " + type,
                    (batch, stream) -> {
                      try (Arena arena = Arena.ofConfined()) {
                        MemorySegment array = ArrowStruct.DEVICE_ARRAY.allocate(arena);
                        DeviceExporter.on(stream)
                            .withDeviceType(type)
                            .exportBatch(batch, null, array);
                        try (DeviceBatch back =
                            DeviceImporter.on(stream)
                                .withUploads(stream.gpu())
                                .importBatch(batch.schema(), array)) {
                          return written(back, stream);
                        }
                      }
                    }));
    return Stream.concat(
        arrays,
        Stream.of(
            trip(
                "export and import a column of views",
                List.of("view"),
                (batch, stream) -> {
                  try (Arena arena = Arena.ofConfined()) {
                    MemorySegment schema = ArrowStruct.SCHEMA.allocate(arena);
                    MemorySegment array = ArrowStruct.DEVICE_ARRAY.allocate(arena);
                    DeviceExporter.on(stream).exportColumn(batch.column(0), schema, array);
                    try (DeviceBatch back = DeviceImporter.on(stream).importColumn(schema, array)) {
                      return written(back, stream);
                    }
                  }
                }),
            sweep("export and import a stream", (_, _, stream) -> () -> crossAsAStream(stream)),
            trip(
                "a column as a tensor, and back",
                List.of("dense"),
                (batch, stream) -> {
                  DeviceTensor view = ColumnTensors.view(batch.column(0), Nulls.REFUSE, stream);
                  return ColumnTensors.column("back", view, stream)
                      .values()
                      .as(ElementType.INT8)
                      .toArray(stream);
                }),
            trip(
                "pack a matrix",
                (batch, stream) -> {
                  List<DeviceColumn> columns = List.of(batch.column("int"), batch.column("int"));
                  try (DeviceTensor matrix =
                      ColumnTensors.pack(columns, Nulls.IGNORE, stream.gpu(), stream)) {
                    return matrix.values().as(ElementType.INT8).toArray(stream);
                  }
                })));
  }

  /** A producer's failure crosses the interface as a code and a text. */
  private static void crossAsAStream(GpuStream stream) throws IOException {
    var source = new ScriptedReader(stream, 2, null);
    MemorySegment struct = ArrowStruct.DEVICE_STREAM.allocate(Arena.ofAuto());
    DeviceExporter.on(stream).exportStream(source, struct);
    try (DeviceBatchReader reader = DeviceImporter.on(stream).importStream(struct)) {
      for (int i = 0; i < 2; i++) {
        try (DeviceBatch batch = reader.read()) {
          assertThat(TestBatches.ints(batch.column(0).values(), stream)).containsExactly(i);
        }
      }
    } catch (IOException e) {
      if (e.getMessage().contains("error 12: " + GpuOutOfMemoryException.class.getName())) {
        throw new GpuOutOfMemoryException(e.getMessage(), 2, -1, -1, -1, e);
      }
      assertThat(e).hasMessageContaining("error 5: " + GpuFatalException.class.getName());
      throw new GpuFatalException(e.getMessage(), 700, e);
    } finally {
      source.assertClosedOnce();
    }
  }

  private static DynamicTest trip(String name, Trip trip) {
    return trip(name, COLUMNS, trip);
  }

  private static DynamicTest trip(String name, List<String> columns, Trip trip) {
    return compared(
        name,
        (test, stream) -> {
          DeviceBatch batch = sample(test, stream, columns);
          return () -> trip.run(batch, stream);
        });
  }

  /**
   * The operation has to give the bytes that it gives when nothing fails. Those come from another
   * simulator, so that what an operation sets up on first use is failed too.
   */
  private static DynamicTest compared(String name, Setup setup) {
    var expected = new AtomicReference<byte[]>();
    return sweep(
        name,
        (test, _, stream) -> {
          if (expected.get() == null) {
            try (TestGpu sound = new TestGpu(Simulator.builder().devices(2))) {
              expected.set(setup.prepare(sound, sound.stream()).get());
            }
          }
          ThrowingSupplier<byte[]> operation = setup.prepare(test, stream);
          return () -> assertSame(operation.get(), expected.get());
        });
  }

  /** A slice that starts inside a byte of its bitmaps. */
  private static DeviceBatch sample(TestGpu test, GpuStream stream, List<String> columns)
      throws IOException {
    ReadOptions options = ReadOptions.defaults().withColumns(columns).withBatches(0, 1);
    try (var reader = DeviceBatchReader.open(SampleFiles.get("plain.arrow"), stream, options);
        DeviceBatch whole = reader.read()) {
      try (DeviceBatch slice = whole.slice(3, 20)) {
        return test.own(slice.withMetadata(Metadata.EMPTY, Metadata.EMPTY));
      }
    }
  }

  private static byte[] written(DeviceBatch batch, GpuStream stream) throws IOException {
    return TestBatches.written(batch, stream);
  }

  private byte[] written(DeviceBatchReader reader, GpuStream stream) throws IOException {
    return written(reader, stream, Compression.NONE);
  }

  private byte[] written(DeviceBatchReader reader, GpuStream stream, Compression compression)
      throws IOException {
    return Files.readAllBytes(
        TestBatches.copy(reader, folder.resolve("out"), IpcFormat.STREAM, stream, compression));
  }

  private static void assertSame(byte[] actual, byte[] expected) {
    assertThat(Arrays.mismatch(actual, expected)).as("the first difference").isEqualTo(-1);
  }
}
