// Memory keys: regions, windows and indirect keys, and the walk from a key and an address to host memory.
#pragma once

#include <infiniband/verbs.h>

#include <deque>
#include <vector>

#include "nic/core/guard.h"
#include "nic/core/resource.h"

namespace wqekit::nic {

class Adapter;

// Verbs has no flag for this right, but a UMR can take it away. It sits beside the IBV_ACCESS_ bits.
constexpr uint32_t kAccessLocalRead = 1u << 30;
constexpr uint32_t kAnyQueuePair = 0xffffff;
constexpr uint32_t kWritingRights = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC;
// Low values have meanings of their own: 0x100 ends a receive list and 0x400 marks a repeat block.
constexpr uint32_t kFirstKeyIndex = 16;
// Far from every other key, so that no slip or mutation of one gives this.
constexpr uint32_t kNullKey = 0x6e756c00;
constexpr int kKeyIndexShift = 8;
constexpr uint32_t kKeyTagMask = 0xff;

// One piece of an indirect key. In cycle n it covers `length` bytes at `address + n * stride`.
struct KeyEntry {
  uint32_t key;
  uint32_t length;
  uint64_t address;
  uint32_t stride;
};

// A plain list is one cycle.
struct KeyLayout {
  std::vector<KeyEntry> entries;
  uint64_t cycle_bytes = 0;
  uint32_t cycles = 0;
};

class Key : public Resource {
 public:
  // The null key belongs to no domain. It reads as zeros, and swallows what is written to it.
  enum class Kind { kRegion, kWindow, kIndirect, kNull };

  Key(Adapter& adapter, Kind kind, std::shared_ptr<ProtectionDomain> domain);
  ~Key() override;

  // Call after each change, and once when the key is ready.
  void Publish() const;
  void SetTag(uint32_t tag) { value = (value & ~kKeyTagMask) | (tag & kKeyTagMask); }
  void SetPinnedBytes(uint64_t bytes);
  // The old value goes on naming the region, and its use is reported.
  void TakeNewValue();
  // mlx5 ignores IBV_ACCESS_ZERO_BASED on host memory. We take both kinds of address, and report an offset.
  bool takes_offsets_too() const { return kind == Kind::kRegion && (access & IBV_ACCESS_ZERO_BASED) && start != 0; }

  Adapter& adapter;
  const Kind kind;
  uint32_t value;
  Dependency<ProtectionDomain> pd;
  bool is_free = true;
  bool allows_remote_invalidate = false;
  uint32_t access = kAccessLocalRead;
  uint32_t bound_qpn = kAnyQueuePair;
  uint64_t start = 0;
  uint64_t length = 0;

  // A region's memory, and the device memory that holds it, if any.
  uint8_t* host = nullptr;
  Dependency<Resource> backing;
  // What a driver knows of a host region, which decides what registering it again can do.
  bool is_pinned_for_writing = false;
  uint64_t page_room = 0;

  // What windows and indirect keys point at, and how many entries they were made to hold.
  KeyLayout layout;
  uint32_t max_entries = 0;

 private:
  friend class KeyTable;

  // Reports the first use that a card would refuse.
  void ReportUse(const char* name, uint32_t qpn) const;

  uint64_t pinned_bytes_ = 0;
  // They hold this region's earlier values.
  std::vector<std::unique_ptr<Key>> superseded_;
  bool is_superseded_ = false;
  mutable bool was_reported_ = false;
};

// Who touches memory, and the right that they need.
struct Accessor {
  const ProtectionDomain* pd;
  uint32_t qpn;
  uint32_t right;
};

struct MemoryRange {
  uint32_t key;
  uint64_t address;
  uint64_t length;
};

class KeyTable {
 public:
  explicit KeyTable(uint32_t capacity) : capacity_(capacity) {}

  uint32_t Add(Key* key);
  void Remove(uint32_t value);
  void SwapValues(Key& first, Key& second);

  template <typename Visit>
  void ForEach(Visit visit) const {
    for (const Slot& slot : slots_) {
      if (slot.key != nullptr) visit(*slot.key);
    }
  }

  // Ignores the tag byte, as a UMR does.
  Key* FindByIndex(uint32_t value) const {
    const uint32_t index = value >> kKeyIndexShift;
    if (index < slots_.size()) return slots_[index].key;
    return value == kNullKey ? null_key_ : nullptr;
  }

  // Checks the key itself and its bounds, but not the keys beneath an indirect one. Null means refused.
  const Key* Check(const Accessor& accessor, const MemoryRange& range) const;

  // Appends the host memory behind a range.
  bool Resolve(const Accessor& accessor, const MemoryRange& range, Spans& spans) const {
    return ResolveAtDepth(accessor, range, spans, 0);
  }

  // Of all host regions, in whole pages.
  uint64_t pinned_bytes = 0;

 private:
  struct Slot {
    Key* key = nullptr;
    uint8_t tag = 0;
  };

  bool ResolveAtDepth(const Accessor& accessor, const MemoryRange& range, Spans& spans, int depth) const;

  const uint32_t capacity_;
  Key* null_key_ = nullptr;
  std::vector<Slot> slots_;
  std::deque<uint32_t> unused_;
};

}  // namespace wqekit::nic
