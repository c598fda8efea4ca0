package dev.longbow.arrow;

import dev.longbow.arrow.internal.ipc.message.FileFooter;
import dev.longbow.arrow.internal.ipc.read.Input;
import dev.longbow.arrow.internal.ipc.read.MessageBlock;
import dev.longbow.arrow.internal.scan.Failures;
import dev.longbow.arrow.internal.scan.Groups;
import dev.longbow.arrow.internal.scan.Scan;
import dev.longbow.arrow.schema.BatchSchema;
import dev.longbow.arrow.schema.Metadata;
import java.io.IOException;
import java.nio.channels.ReadableByteChannel;
import java.nio.file.Path;

/** What an Arrow file or stream holds, found without a GPU: enough to split it among tasks. */
public record IpcSummary(
    BatchSchema schema, IpcFormat format, long batchCount, Metadata footerMetadata) {

  /**
   * Blocks to read a file's footer, or the metadata of every message of a stream. A wrapped input
   * is read whole.
   */
  public static IpcSummary of(Path path) throws IOException {
    return of(Input.open(path, path.toString(), false));
  }

  /** The same for a channel, from its position on. Closes the channel. */
  public static IpcSummary of(ReadableByteChannel channel) throws IOException {
    return of(Input.open(channel, "input", false));
  }

  private static IpcSummary of(Input input) throws IOException {
    try (input) {
      FileFooter footer = input.footer().orElse(null);
      IpcSummary summary =
          footer != null
              ? new IpcSummary(
                  input.schema(), IpcFormat.FILE, footer.batches().size(), footer.metadata())
              : new IpcSummary(input.schema(), IpcFormat.STREAM, count(input), Metadata.EMPTY);
      input.checkAtEnd();
      return summary;
    } catch (IOException e) {
      throw Failures.at(input.name(), e);
    }
  }

  private static long count(Input input) throws IOException {
    long count = 0;
    Scan.Finder<MessageBlock> blocks = input.blocks(Groups.ALL, false);
    for (MessageBlock block; (block = blocks.next()) != null; ) {
      count += block.isDictionary() ? 0 : 1;
    }
    return count;
  }
}
