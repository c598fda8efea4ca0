// Spells out what Arrow's layouts only imply. Implied.java describes the jobs.

#include "jobs.cuh"
#include "rows.cuh"

enum Operation { VALIDITY, OFFSETS };

constexpr i64 TILE_ROWS = WARP * WARP;

struct Validity {
  i64 operation, rows;
  u32 *to;
  const u8 *own;
  i64 firstBit;
  const u8 *parents;  // from bit 0 on
};

struct Offsets {
  i64 operation, count;
  u8 *to;
  i64 width, step;
};

// Each lane takes 32 rows. Returns how many of them are null.
static __device__ u32 writeValidity(Validity job, i64 tile) {
  i64 row = tile * TILE_ROWS + lane() * WARP;
  int count = min(max(job.rows - row, 0ll), i64(WARP));
  u32 bits = bitsAt(job.own, job.firstBit + row, count) & bitsAt(job.parents, row, count);
  if (count > 0) job.to[row >> 5] = bits;
  return count - __popc(bits);
}

static __device__ void writeOffsets(Offsets job, i64 tile) {
  i64 end = min(job.count, (tile + 1) * TILE_ROWS);
#pragma unroll 1
  for (i64 at = tile * TILE_ROWS + lane(); at < end; at += WARP) {
    setPosition(job.to, job.width, at, at * job.step);
  }
}

extern "C" __global__ void longbow_implied(Jobs jobs) {
  auto [job, tile] = jobs.ownTile();
  if (job == nullptr) return;
  if (job->arguments<i64>() == VALIDITY) {
    job->count(writeValidity(job->arguments<Validity>(), tile));
  } else {
    writeOffsets(job->arguments<Offsets>(), tile);
  }
}
