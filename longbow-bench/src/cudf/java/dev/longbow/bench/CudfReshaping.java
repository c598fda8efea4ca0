package dev.longbow.bench;

import ai.rapids.cudf.Cuda;
import ai.rapids.cudf.OutOfBoundsPolicy;
import ai.rapids.cudf.Table;
import java.nio.file.Path;
import java.util.List;

/** cuDF Java's gather, filter and concatenate. */
final class CudfReshaping implements ReshapeRows.Contender<Table> {
  @Override
  public String name() {
    return CudfMain.NAME;
  }

  @Override
  public List<Table> read(Path path) {
    return CudfCrossing.read(path);
  }

  @Override
  public Table take(Table rows, Table picks, int column) {
    return rows.gather(picks.getColumn(column), OutOfBoundsPolicy.NULLIFY);
  }

  @Override
  public Table takeFastest(Table rows, Table picks, int column) {
    return rows.gather(picks.getColumn(column), OutOfBoundsPolicy.DONT_CHECK);
  }

  @Override
  public Table filter(Table rows, Table picks, int column) {
    return rows.filter(picks.getColumn(column));
  }

  @Override
  public Table concatenate(List<Table> parts) {
    return Table.concatenate(parts.toArray(Table[]::new));
  }

  @Override
  public void synchronize() {
    Cuda.deviceSynchronize();
  }

  @Override
  public List<List<Long>> sums(Table rows) {
    return CudfCrossing.sums(List.of(rows));
  }
}
