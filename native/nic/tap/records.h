// What a watched process tells `wqekit run`. Records go into shared memory, so a crash loses none of them.
// src/run/records.ts reads them.
#pragma once

#include "nic/fabric/ring.h"

namespace wqekit::nic::tap {

constexpr size_t kRingBytes = 4 << 20;
// Control comes first, on pages of its own.
constexpr size_t kMemoryBytes = fabric::kMappingUnit + kRingBytes;
constexpr size_t kMaxBodyBytes = 1024;

struct Control {
  fabric::RingPositions ring;
  // The process could not wait for room in the ring, and records no more.
  alignas(fabric::kCacheLineBytes) std::atomic<bool> has_given_up;
  // Under --stop-on-finding the process waits after each record, until `judged` is `awaited`. Both count records.
  std::atomic<uint64_t> awaited;
  std::atomic<uint64_t> judged;
  std::atomic<bool> must_stop;
};

enum class Kind : uint16_t {
  // A JSON object, as docs/reference/traces.md describes a trace's lines, but with no `process`.
  kEvent,
  kWqe,
  kCqe,
  kReceive,
};

struct RecordHeader {
  Kind kind;
  uint16_t body_bytes;
  // Counted from 1 by the collector.
  uint32_t process;
  // For WQEs and CQEs: the card's slot above the 24 bits of the queue pair's number.
  uint32_t queue;
  // The send ring's counter at a WQE.
  uint32_t counter;
  // By the monotonic clock, which all processes share.
  uint64_t time;
  // For a WQE: the number of the stack that posted it, or 0.
  uint32_t site;
  // For a receive WQE: ReceiveEntry's members.
  uint32_t pd : 24;
  uint32_t header : 7;
  uint32_t is_taken : 1;
};

constexpr size_t RecordBytes(size_t body_bytes) {
  constexpr size_t kAlignment = alignof(RecordHeader);
  return sizeof(RecordHeader) + (body_bytes + kAlignment - 1) / kAlignment * kAlignment;
}

}  // namespace wqekit::nic::tap
