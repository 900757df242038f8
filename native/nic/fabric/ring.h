// A queue of records in memory that two processes share: one writes and the other reads.
// The peer can change any shared byte at any time, so each side keeps its own position and checks the other's.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "nic/core/descriptor.h"

namespace wqekit::nic::fabric {

constexpr size_t kCacheLineBytes = 64;
// Sizes and offsets of mappings are multiples of this, which is the largest page size.
constexpr size_t kMappingUnit = 64 << 10;

// Positions count bytes, and never wrap.
struct RingPositions {
  alignas(kCacheLineBytes) std::atomic<uint64_t> written;
  alignas(kCacheLineBytes) std::atomic<uint64_t> read;
};

// Zeroed memory that has no name and cannot shrink.
Descriptor CreateSharedMemory(const char* label, size_t bytes);
// Whether a peer's descriptor is such memory. Anything else could fault when touched.
bool IsSharedMemory(const Descriptor& memory, size_t bytes);

class Mapping {
 public:
  Mapping() = default;
  // With two copies, one after the other, a record that crosses a ring's end is still contiguous.
  Mapping(const Descriptor& memory, size_t offset, size_t bytes, size_t copies = 1);
  Mapping(Mapping&& other) noexcept { *this = std::move(other); }
  Mapping& operator=(Mapping&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Mapping();

  // Null when mapping failed.
  uint8_t* data() const { return data_; }

 private:
  uint8_t* data_ = nullptr;
  size_t bytes_ = 0;
};

// What the two ends have in common. The capacity is a power of two.
class Ring {
 public:
  Ring() = default;
  Ring(RingPositions& positions, const Descriptor& memory, size_t offset, size_t capacity)
      : positions_(&positions), records_(memory, offset, capacity, 2), capacity_(capacity) {}

  bool valid() const { return records_.data() != nullptr; }

 protected:
  uint8_t* here() const { return records_.data() + (position_ & (capacity_ - 1)); }

  RingPositions* positions_ = nullptr;
  Mapping records_;
  size_t capacity_ = 0;
  uint64_t position_ = 0;
};

class RingWriter : public Ring {
 public:
  using Ring::Ring;

  // Where to put a record, or null when there is no room. The reader sees nothing until Commit.
  uint8_t* Reserve(size_t bytes) {
    if (!Fits(bytes)) known_read_ = positions_->read.load(std::memory_order_acquire);
    return Fits(bytes) ? here() : nullptr;
  }

  void Commit(size_t bytes) { positions_->written.store(position_ += bytes, std::memory_order_release); }

 private:
  bool Fits(size_t bytes) const { return bytes <= capacity_ && position_ - known_read_ <= capacity_ - bytes; }

  uint64_t known_read_ = 0;
};

class RingReader : public Ring {
 public:
  using Ring::Ring;

  // Takes note of what has been written. False when the writer's position is impossible.
  bool Refresh() {
    const uint64_t unread = positions_->written.load(std::memory_order_acquire) - position_;
    available_ = unread <= capacity_ ? unread : 0;
    return unread <= capacity_;
  }

  // The bytes that the last Refresh found, less those consumed since.
  size_t available() const { return available_; }
  uint8_t* next() const { return here(); }

  void Consume(size_t bytes) {
    available_ -= bytes;
    positions_->read.store(position_ += bytes, std::memory_order_release);
  }

 private:
  size_t available_ = 0;
};

}  // namespace wqekit::nic::fabric
