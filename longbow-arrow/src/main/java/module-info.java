/** Arrow batches on the GPU, and the ways in and out for them. */
@SuppressWarnings("module") // The qualified exports name modules that are built later.
module dev.longbow.arrow {
  requires transitive dev.longbow.core;
  requires transitive org.apache.arrow.memory.core;
  requires transitive org.apache.arrow.vector;
  requires com.fasterxml.jackson.databind;
  requires com.github.luben.zstd_jni;
  requires dec; // Brotli
  requires flatbuffers.java;
  requires org.apache.arrow.format;
  requires org.lwjgl.lz4;
  requires snappy.java;

  exports dev.longbow.arrow;
  exports dev.longbow.arrow.input;
  exports dev.longbow.arrow.message;
  exports dev.longbow.arrow.c;
  exports dev.longbow.arrow.schema;
  exports dev.longbow.arrow.tensor;
  exports dev.longbow.arrow.vector;
  exports dev.longbow.arrow.internal.array to
      dev.longbow.cudf,
      dev.longbow.parquet,
      dev.longbow.share;
  exports dev.longbow.arrow.internal.codec to
      dev.longbow.parquet;
  exports dev.longbow.arrow.internal.compute to
      dev.longbow.cudf,
      dev.longbow.parquet,
      dev.longbow.share;
  exports dev.longbow.arrow.internal.ipc.message to
      dev.longbow.parquet,
      dev.longbow.share;
  exports dev.longbow.arrow.internal.fetch to
      dev.longbow.parquet;
  exports dev.longbow.arrow.internal.host to
      dev.longbow.parquet;
  exports dev.longbow.arrow.internal.scan to
      dev.longbow.parquet;
  exports dev.longbow.arrow.internal.table to
      dev.longbow.parquet;

  uses dev.longbow.arrow.internal.scan.Format;

  provides dev.longbow.internal.spi.BuiltInKernel.Catalog with
      dev.longbow.arrow.internal.compute.Kernels;
  provides dev.longbow.internal.spi.WarmUp with
      dev.longbow.arrow.internal.table.SampleReading;
}
