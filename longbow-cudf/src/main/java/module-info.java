/** Batches as cuDF tables, and back. */
module dev.longbow.cudf {
  requires transitive cudf;
  requires transitive dev.longbow.arrow;

  exports dev.longbow.cudf;
}
