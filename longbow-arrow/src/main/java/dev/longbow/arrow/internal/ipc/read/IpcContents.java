package dev.longbow.arrow.internal.ipc.read;

import dev.longbow.arrow.input.FileFormat;
import dev.longbow.arrow.input.FileSummary;
import dev.longbow.arrow.internal.array.ArrayData;
import dev.longbow.arrow.internal.array.ArrayNode;
import dev.longbow.arrow.internal.array.BadDataException;
import dev.longbow.arrow.internal.array.BatchData;
import dev.longbow.arrow.internal.array.Storage;
import dev.longbow.arrow.internal.codec.Codec;
import dev.longbow.arrow.internal.compute.ContentChecks;
import dev.longbow.arrow.internal.fetch.Fetcher;
import dev.longbow.arrow.internal.fetch.Needs;
import dev.longbow.arrow.internal.fetch.Range;
import dev.longbow.arrow.internal.fetch.Requests;
import dev.longbow.arrow.internal.ipc.message.BatchDecoder;
import dev.longbow.arrow.internal.ipc.message.FileFooter;
import dev.longbow.arrow.internal.ipc.message.MessageHeader;
import dev.longbow.arrow.internal.scan.Contents;
import dev.longbow.arrow.internal.scan.FileSource;
import dev.longbow.arrow.internal.scan.Groups;
import dev.longbow.arrow.internal.scan.Part;
import dev.longbow.arrow.internal.scan.PipeSource;
import dev.longbow.arrow.internal.scan.Scan;
import dev.longbow.arrow.internal.scan.Source;
import dev.longbow.arrow.internal.scan.Stretch;
import dev.longbow.arrow.schema.BatchSchema;
import dev.longbow.arrow.schema.Metadata;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Turns the messages of an input into whole batches. For one thread at a time. */
public final class IpcContents implements Contents {
  /**
   * A whole batch's draft is far larger than its metadata, and the collector copies all that wait.
   */
  private static final long METADATA_WEIGHT = 4;

  /** As stored. A stream does not tell how many batches it has. */
  private static final long USUAL_BATCH_BYTES = 4 << 20;

  /** A body of this size is fetched whole, which saves waiting for its metadata first. */
  private static final long SMALL_BODY = 32 << 10;

  /** A summary fetches the metadata of so many messages at once. */
  private static final int SUMMARIZED_AT_ONCE = 256;

  private final Input input;
  private @Nullable Loading loading;

  /** Takes over the input. */
  public IpcContents(Input input) {
    this.input = input;
  }

  @Override
  public FileFormat format() {
    return input.footer().isPresent() ? FileFormat.ARROW_FILE : FileFormat.ARROW_STREAM;
  }

  @Override
  public Source source() {
    return input.source;
  }

  @Override
  public BatchSchema schema() {
    return input.schema();
  }

  @Override
  public Metadata footerMetadata() {
    return input.footer().map(FileFooter::metadata).orElse(Metadata.EMPTY);
  }

  @Override
  public FileSummary summarize() throws IOException {
    var groups = new ArrayList<FileSummary.Group>();
    var codecs = new HashSet<String>();
    Scan.Finder<MessageBlock> blocks = input.blocks(Groups.ALL, false);
    var found = new ArrayList<MessageBlock>();
    for (MessageBlock block; (block = blocks.next()) != null; ) {
      found.add(block);
      if (found.size() == SUMMARIZED_AT_ONCE) {
        summarize(found, groups, codecs);
        found.clear();
      }
    }
    summarize(found, groups, codecs);
    input.checkAtEnd();
    return new FileSummary(format(), schema(), groups, List.copyOf(codecs));
  }

  private void summarize(
      List<MessageBlock> blocks, List<FileSummary.Group> groups, Set<String> codecs)
      throws IOException {
    try (Fetcher.Claim claim =
        input.source instanceof FileSource file && file.isSlow()
            ? file.claim(blocks.stream().map(block -> Needs.of(unreadMetadata(block))).toList())
            : null) {
      if (claim != null) {
        Requests.await(claim.arrival());
      }
      for (MessageBlock block : blocks) {
        try {
          MessageHeader header = input.header(block);
          if (header.codec() != null) {
            codecs.add(header.codec() == Codec.ZSTD ? "zstd" : "lz4");
          }
          if (!block.isDictionary()) {
            groups.add(new FileSummary.Group(header.rows(), block.end() - block.offset()));
          }
        } catch (IOException | BadDataException e) {
          throw block.failed(e);
        }
      }
    }
  }

  private static List<Range> unreadMetadata(MessageBlock block) {
    return block.flatbuffer() != null
        ? List.of()
        : List.of(new Range(block.offset(), block.bodyOffset()));
  }

  /** Takes all batches and all columns to be of one size. */
  @Override
  public double shareOf(int[] columns, Groups groups) {
    long batches =
        input
            .footer()
            .map(footer -> (long) footer.batches().size())
            .orElse(Math.ceilDiv(input.size().orElse(0), USUAL_BATCH_BYTES));
    Groups counted =
        input.footer().isEmpty() ? groups.between(0, groups.end() - groups.first()) : groups;
    return counted.shareOf(batches) * columns.length / Math.max(1, schema().fields().size());
  }

  @Override
  public Scan.Finder<Part> parts(int[] columns, Groups groups, Scan.Setup setup)
      throws IOException {
    Loading started = start(columns, setup);
    Scan.Finder<MessageBlock> blocks = input.blocks(groups, started.whole);
    return () -> started.part(blocks.next());
  }

  /** What stands in for {@link #parts} if the source is a pipe. The caller closes it. */
  public Scan scanPipe(int[] columns, Groups groups, Scan.Setup setup) throws IOException {
    Loading started = start(columns, setup);
    return new PipeScan(
        (PipeSource) input.source, input.blocks(groups, started.whole), started::draft, setup);
  }

  private Loading start(int[] columns, Scan.Setup setup) throws IOException {
    loading = new Loading(columns, setup);
    return loading;
  }

  @Override
  public void checkAtEnd() throws IOException {
    input.checkAtEnd();
    if (loading != null) {
      loading.dictionaries.checkAtEnd(loading.selection.dictionaryIds());
    }
  }

  @Override
  public void release() {
    if (loading != null) {
      loading.dictionaries.close();
    }
  }

  @Override
  public void close() throws IOException {
    try (input) {
      release();
    }
  }

  private final class Loading {
    private final Selection selection;
    private final Dictionaries dictionaries;
    private final boolean whole;

    Loading(int[] columns, Scan.Setup setup) throws IOException {
      selection = new Selection(input.schema(), columns, input.strict);
      dictionaries = new Dictionaries(input.footer().isEmpty(), input.strict, setup);
      whole = columns.length == input.schema().fields().size();
    }

    @Nullable Part part(@Nullable MessageBlock block) {
      if (block == null) {
        return null;
      }
      var file = (FileSource) input.source;
      Part.Drafter drafter =
          (packer, frames) ->
              draft(
                  block,
                  (codec, strict) ->
                      new Body(packer, frames, file, block.bodyOffset(), codec, strict));
      // The same measure sizes a slow file's requests, which matter more than the collector.
      long weight = whole && !file.isSlow() ? METADATA_WEIGHT : 1;
      var part =
          new Part(
              block.bodyLength(),
              weight * block.metadataLength(),
              block.isDictionary(),
              block::failed,
              drafter);
      return new Stretch(input.name(), file, block.offset(), block.end(), needs(block)).adopt(part);
    }

    private Needs needs(MessageBlock block) {
      var all = new Range(block.offset(), block.end());
      return whole || block.bodyLength() <= SMALL_BODY
          ? new Needs(List.of(all), List::of, all.length())
          : new Needs(unreadMetadata(block), () -> chosenBuffers(block), all.length());
    }

    private List<Range> chosenBuffers(MessageBlock block) {
      var ranges = new ArrayList<Range>();
      try {
        MessageHeader header = input.header(block);
        BatchDecoder decoder = selection.decoderOf(header);
        long body = block.bodyOffset();
        if (decoder != null) {
          decoder.forEachBuffer(
              header, (at, length) -> ranges.add(new Range(body + at, body + at + length)));
        }
      } catch (IOException | BadDataException _) {
        // Its draft meets the same failure.
      }
      return ranges;
    }

    /** Null for a message that is not wanted. Any thread may call. */
    Part.@Nullable Draft draft(MessageBlock block, Body.Opener body) throws IOException {
      MessageHeader header = input.header(block);
      BatchDecoder decoder = selection.decoderOf(header);
      if (decoder == null) {
        return null;
      }
      BatchSchema schema = decoder.schema();
      List<ArrayData> arrays = decoder.decode(header, body.open(header.codec(), input.strict));
      var checks = new ContentChecks(ArrayNode.columns(schema.fields(), arrays), input.strict);
      if (header.isDictionary() || !selection.dictionaryIds().isEmpty()) {
        return new Part.Draft(checks, () -> finish(header, schema, arrays, checks));
      }
      // With small batches, the reading thread has no time to fetch the arrays into its cache.
      List<Storage> storages = BatchData.storagesOf(arrays);
      long rows = header.rows();
      Metadata metadata = header.metadata();
      return new Part.Draft(checks, () -> new BatchData(schema, rows, arrays, metadata, storages));
    }

    /** The batch, or null for a dictionary. */
    private @Nullable BatchData finish(
        MessageHeader header, BatchSchema schema, List<ArrayData> arrays, ContentChecks checks) {
      if (header.isDictionary()) {
        try (var values = new BatchData(schema, header.rows(), arrays, header.metadata())) {
          dictionaries.add(header.dictionaryId(), header.isDelta(), values);
          return null;
        }
      }
      List<ArrayData> columns = dictionaries.attach(schema.fields(), arrays, checks);
      return new BatchData(schema, header.rows(), columns, header.metadata());
    }
  }
}
