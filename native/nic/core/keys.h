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
  enum class Kind { kRegion, kWindow, kIndirect };

  Key(Adapter& adapter, Kind kind, std::shared_ptr<ProtectionDomain> domain);
  ~Key() override;

  // Call after each change, and once when the key is ready.
  void Publish() const;
  void SetTag(uint32_t tag) { value = (value & ~kKeyTagMask) | (tag & kKeyTagMask); }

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

  // What windows and indirect keys point at, and how many entries they were made to hold.
  KeyLayout layout;
  uint32_t max_entries = 0;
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

  template <typename Visit>
  void ForEach(Visit visit) const {
    for (const Slot& slot : slots_) {
      if (slot.key != nullptr) visit(*slot.key);
    }
  }

  // Ignores the tag byte, as a UMR does.
  Key* FindByIndex(uint32_t value) const {
    const uint32_t index = value >> kKeyIndexShift;
    return index < slots_.size() ? slots_[index].key : nullptr;
  }

  // Checks the key itself and its bounds, but not the keys beneath an indirect one. Null means refused.
  const Key* Check(const Accessor& accessor, const MemoryRange& range) const;

  // Appends the host memory behind a range.
  bool Resolve(const Accessor& accessor, const MemoryRange& range, Spans& spans) const {
    return ResolveAtDepth(accessor, range, spans, 0);
  }

 private:
  struct Slot {
    Key* key = nullptr;
    uint8_t tag = 0;
  };

  bool ResolveAtDepth(const Accessor& accessor, const MemoryRange& range, Spans& spans, int depth) const;

  const uint32_t capacity_;
  std::vector<Slot> slots_;
  std::deque<uint32_t> unused_;
};

}  // namespace wqekit::nic
