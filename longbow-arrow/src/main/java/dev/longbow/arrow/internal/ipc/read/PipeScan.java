package dev.longbow.arrow.internal.ipc.read;

import dev.longbow.arrow.internal.array.BadDataException;
import dev.longbow.arrow.internal.array.BatchData;
import dev.longbow.arrow.internal.array.Packer;
import dev.longbow.arrow.internal.array.Region;
import dev.longbow.arrow.internal.codec.Chooser;
import dev.longbow.arrow.internal.codec.Codec;
import dev.longbow.arrow.internal.codec.GpuFrames;
import dev.longbow.arrow.internal.scan.Part;
import dev.longbow.arrow.internal.scan.PipeSource;
import dev.longbow.arrow.internal.scan.Scan;
import dev.longbow.internal.spi.ByteSource;
import dev.longbow.internal.spi.Cleanup;
import dev.longbow.internal.spi.SequentialSource;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The messages of a pipe, each uploaded as soon as it has arrived. A body of ordinary size is first
 * taken into host memory, where the workers decode it in parallel. A huge one passes through buffer
 * by buffer.
 */
final class PipeScan implements Scan {
  private static final long MAX_HELD_BODY = 128 << 20;

  interface Drafter {
    /** Null for a message that is not wanted. */
    Part.@Nullable Draft draft(MessageBlock block, Body.Opener body) throws IOException;
  }

  private final PipeSource pipe;
  private final Finder<MessageBlock> blocks;
  private final Drafter drafter;
  private final Setup setup;
  private @Nullable Arena arena;
  private MemorySegment held = MemorySegment.NULL;

  /** Kept through an interrupt or a lack of memory. Its upload can be repeated if it is held. */
  private @Nullable MessageBlock current;

  /** The current message once it is on the GPU, and what it lies in. */
  private Part.@Nullable Draft uploaded;

  private final List<Runnable> releases = new ArrayList<>();

  PipeScan(PipeSource pipe, Finder<MessageBlock> blocks, Drafter drafter, Setup setup) {
    this.pipe = pipe;
    this.blocks = blocks;
    this.drafter = drafter;
    this.setup = setup;
  }

  @Override
  public @Nullable BatchData next() throws IOException {
    BatchData batch = null;
    while (batch == null && (current != null || (current = blocks.next()) != null)) {
      MessageBlock block = current;
      try {
        if (uploaded == null) {
          uploaded =
              block.bodyLength() <= MAX_HELD_BODY
                  ? uploadHeld(block, setup.chooser())
                  : passThrough(block);
        }
        if (uploaded != null) {
          uploaded.checks().run(setup.work());
          // The user's stream knows nothing of these bytes.
          setup.work().synchronize();
          batch = uploaded.finish().get();
        }
        uploaded = null;
        current = null;
      } catch (IOException | BadDataException e) {
        throw block.failed(e);
      } finally {
        if (uploaded == null) {
          freeStorages();
        }
      }
    }
    return batch;
  }

  private Part.@Nullable Draft uploadHeld(MessageBlock block, Chooser chooser) throws IOException {
    var packer = new Packer();
    var frames = new GpuFrames(chooser);
    releases.add(frames::close);
    Part.Draft draft =
        drafter.draft(
            block, (codec, strict) -> new Body(packer, frames, hold(block), 0, codec, strict));
    if (!frames.isEmpty() && !frames.decode(setup.allocator(), setup.work())) {
      chooser.note(frames.isRefused() ? Chooser.Setback.REFUSED : Chooser.Setback.SHORT_OF_MEMORY);
      freeStorages();
      return uploadHeld(block, Chooser.HOST);
    }
    if (draft != null) {
      releases.add(packer.upload(setup.allocator(), setup.work())::close);
    }
    return draft;
  }

  @SuppressWarnings("MustBeClosedChecker") // The arena is reused, and closed with this object.
  private ByteSource hold(MessageBlock block) throws IOException {
    if (held.byteSize() < block.bodyLength()) {
      long size = Math.min(MAX_HELD_BODY, block.bodyLength() * 5 / 4);
      freeHeld();
      arena = Arena.ofShared();
      held = arena.allocate(size, Packer.ALIGNMENT);
    }
    MemorySegment body = held.asSlice(0, block.bodyLength());
    pipe.read(pipe.position(), body.asSlice(pipe.position() - block.bodyOffset()));
    return (at, into) -> MemorySegment.copy(body, at, into, 0, into.byteSize());
  }

  private Part.@Nullable Draft passThrough(MessageBlock block) throws IOException {
    if (pipe.position() > block.bodyOffset()) {
      throw new IOException("an earlier failure lost a part of it, and a pipe cannot go back");
    }
    Part.Draft draft =
        drafter.draft(block, (codec, strict) -> new PassingBody(block, codec, strict));
    if (draft != null) {
      pipe.skipTo(block.end());
    }
    return draft;
  }

  @Override
  public void close() {
    freeStorages();
    freeHeld();
  }

  private void freeStorages() {
    try {
      Cleanup.each(releases, Runnable::run);
    } finally {
      releases.clear();
    }
  }

  private void freeHeld() {
    if (arena != null) {
      held = MemorySegment.NULL;
      arena.close();
      arena = null;
    }
  }

  /** Gives each buffer its own allocation, since the sizes of later ones are not known yet. */
  private final class PassingBody extends Body {
    PassingBody(MessageBlock block, @Nullable Codec codec, boolean strict) {
      super(new Packer(), new GpuFrames(Chooser.HOST), pipe, block.bodyOffset(), codec, strict);
    }

    @Override
    Region plain(long size, long position) throws IOException {
      pipe.skipTo(position);
      return decoded(size, Rest::new);
    }

    @Override
    Region decoded(long size, SequentialSource bytes) throws IOException {
      return uploaded(packer.addBlocking(size, bytes));
    }

    @Override
    public Region zeros(int size) throws IOException {
      return uploaded(packer.reserve(size));
    }

    private Region uploaded(Region region) throws IOException {
      releases.add(packer.upload(setup.allocator(), setup.work())::close);
      packer = new Packer();
      return region;
    }
  }

  /** Whatever comes next in the pipe. */
  private final class Rest implements SequentialSource.Cursor {
    @Override
    public void read(MemorySegment destination) throws IOException {
      pipe.read(pipe.position(), destination);
    }

    @Override
    public void finish() {}

    @Override
    public void close() {}
  }
}
