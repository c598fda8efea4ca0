/** GPUs from Java: devices, streams, transfers, memory, pools and kernels. */
@SuppressWarnings("module") // The qualified exports name modules that are built later.
module dev.longbow.core {
  requires java.management;
  requires jdk.management;
  requires jdk.jfr;
  requires static transitive org.jspecify;

  exports dev.longbow;
  exports dev.longbow.cuda;
  exports dev.longbow.internal.spi to
      dev.longbow.arrow,
      dev.longbow.cudf,
      dev.longbow.parquet,
      dev.longbow.share,
      dev.longbow.sim;
  exports dev.longbow.internal.spi.share to
      dev.longbow.share;

  // The simulator stands in for the driver.
  exports dev.longbow.internal.driver to
      dev.longbow.sim;
  exports dev.longbow.internal.runtime to
      dev.longbow.sim;

  uses dev.longbow.internal.spi.BuiltInKernel.Catalog;
  uses dev.longbow.internal.spi.WarmUp;
}
