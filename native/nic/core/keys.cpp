#include "nic/core/keys.h"

#include <algorithm>

#include "nic/core/adapter.h"

namespace wqekit::nic {
namespace {

// Low values have meanings of their own: 0x100 ends a receive list and 0x400 marks a repeat block.
constexpr uint32_t kFirstIndex = 16;
// An index rests until this many others have been freed, so that a stale key is refused.
constexpr size_t kRestingIndexes = 256;
constexpr int kMaxIndirection = 4;
constexpr uint32_t kWritingRights = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC;

}  // namespace

Key::Key(Adapter& owner, Kind key_kind, std::shared_ptr<ProtectionDomain> domain)
    : adapter(owner), kind(key_kind), value(owner.keys.Add(this)), pd(std::move(domain)) {}

Key::~Key() {
  adapter.engine.observers.Tell(&Observer::OnKey, *this, Change::kDestroyed);
  adapter.keys.Remove(value);
}

void Key::Publish() const { adapter.engine.observers.Tell(&Observer::OnKey, *this, Change::kUpdated); }

uint32_t KeyTable::Add(Key* key) {
  if (slots_.empty()) slots_.resize(kFirstIndex);
  uint32_t index = static_cast<uint32_t>(slots_.size());
  if (unused_.size() > kRestingIndexes || index >= capacity_) {
    if (unused_.empty()) throw std::bad_alloc();
    index = unused_.front();
    unused_.pop_front();
  } else {
    slots_.push_back({nullptr, static_cast<uint8_t>(index)});
  }
  Slot& slot = slots_[index];
  slot.key = key;
  return index << kKeyIndexShift | ++slot.tag;
}

void KeyTable::Remove(uint32_t value) {
  slots_[value >> kKeyIndexShift].key = nullptr;
  unused_.push_back(value >> kKeyIndexShift);
}

const Key* KeyTable::Check(const Accessor& accessor, const MemoryRange& range) const {
  const Key* key = FindByIndex(range.key);
  if (key == nullptr || key->value != range.key || key->is_free) return nullptr;
  if (key->pd.get() != accessor.pd || (key->access & accessor.right) != accessor.right) return nullptr;
  if (key->bound_qpn != kAnyQueuePair && key->bound_qpn != accessor.qpn) return nullptr;
  const uint64_t offset = range.address - key->start;
  const bool inside = range.address >= key->start && offset <= key->length && range.length <= key->length - offset;
  return inside ? key : nullptr;
}

bool KeyTable::ResolveAtDepth(const Accessor& accessor, const MemoryRange& range, Spans& spans, int depth) const {
  if (range.length == 0) return true;
  const Key* key = Check(accessor, range);
  if (key == nullptr) return false;
  uint64_t offset = range.address - key->start;
  if (key->kind == Key::Kind::kRegion) {
    spans.push_back({key->host + offset, range.length});
    return true;
  }

  const KeyLayout& layout = key->layout;
  if (depth == kMaxIndirection || layout.cycle_bytes == 0) return false;
  // The outer key grants remote rights. Those beneath it are reached as local memory.
  const uint32_t local_right = accessor.right & kWritingRights ? uint32_t{IBV_ACCESS_LOCAL_WRITE} : kAccessLocalRead;
  const Accessor inner{accessor.pd, accessor.qpn, local_right};
  uint64_t cycle = offset / layout.cycle_bytes;
  offset %= layout.cycle_bytes;
  for (uint64_t remaining = range.length; cycle < layout.cycles; ++cycle) {
    for (const KeyEntry& entry : layout.entries) {
      if (offset >= entry.length) {
        offset -= entry.length;
        continue;
      }
      const uint64_t bytes = std::min(remaining, entry.length - offset);
      const MemoryRange piece{entry.key, entry.address + cycle * entry.stride + offset, bytes};
      if (!ResolveAtDepth(inner, piece, spans, depth + 1)) return false;
      offset = 0;
      remaining -= bytes;
      if (remaining == 0) return true;
    }
  }
  return false;
}

}  // namespace wqekit::nic
