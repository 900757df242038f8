#include "nic/core/keys.h"

#include <algorithm>
#include <utility>

#include "nic/core/adapter.h"
#include "nic/core/hot.h"
#include "nic/core/report.h"

namespace wqekit::nic {
namespace {

// An index rests until this many others have been freed, so that a stale key is refused.
constexpr size_t kRestingIndexes = 256;
constexpr int kMaxIndirection = 4;
constexpr size_t kMaxSuperseded = 16;

bool Covers(const Key& key, uint64_t offset, uint64_t length) {
  return offset <= key.length && length <= key.length - offset;
}

bool IsFromStart(const Key& key, const MemoryRange& range) {
  return range.address >= key.start && Covers(key, range.address - key.start, range.length);
}

void AppendNothing(bool is_written, uint64_t length, Spans& spans) {
  constexpr uint64_t kBytes = 1 << 16;
  static uint8_t zeros[kBytes], sink[kBytes];
  for (; length != 0; length -= spans.back().size)
    spans.push_back({is_written ? sink : zeros, std::min(length, kBytes)});
}

}  // namespace

Key::Key(Adapter& owner, Kind key_kind, std::shared_ptr<ProtectionDomain> domain)
    : adapter(owner), kind(key_kind), value(owner.keys.Add(this)), pd(std::move(domain)) {}

Key::~Key() {
  adapter.engine.observers.Tell(&Observer::OnKey, *this, Change::kDestroyed);
  SetPinnedBytes(0);
  adapter.keys.Remove(value);
}

void Key::Publish() const {
  for (const std::unique_ptr<Key>& old : superseded_) {
    old->pd = pd;
    old->access = access;
    old->host = host;
    old->start = start;
    old->length = length;
    old->Publish();
  }
  adapter.engine.observers.Tell(&Observer::OnKey, *this, Change::kUpdated);
}

void Key::SetPinnedBytes(uint64_t bytes) { adapter.keys.pinned_bytes += bytes - std::exchange(pinned_bytes_, bytes); }

void Key::TakeNewValue() {
  auto old = std::make_unique<Key>(adapter, kind, Share(*pd));
  old->is_free = false;
  old->is_superseded_ = true;
  // A program that never reads its keys again holds the first, so it is the latest that makes room.
  if (superseded_.size() == kMaxSuperseded) superseded_.pop_back();
  superseded_.push_back(std::move(old));
  adapter.keys.SwapValues(*this, *superseded_.back());
  page_room = 0;
}

void Key::ReportUse(const char* name, uint32_t qpn) const {
  const QueuePair* user = adapter.queue_pairs.Find(qpn);
  if (user != nullptr && !std::exchange(was_reported_, true)) Report(name).On(*user).Key(value).Send();
}

uint32_t KeyTable::Add(Key* key) {
  if (key->kind == Key::Kind::kNull) {
    null_key_ = key;
    return kNullKey;
  }
  if (slots_.empty()) slots_.resize(kFirstKeyIndex);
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

void KeyTable::SwapValues(Key& first, Key& second) {
  std::swap(slots_[first.value >> kKeyIndexShift].key, slots_[second.value >> kKeyIndexShift].key);
  std::swap(first.value, second.value);
}

void KeyTable::Remove(uint32_t value) {
  if (value == kNullKey) return;
  slots_[value >> kKeyIndexShift].key = nullptr;
  unused_.push_back(value >> kKeyIndexShift);
}

const Key* KeyTable::Check(const Accessor& accessor, const MemoryRange& range) const {
  const Key* key = FindByIndex(range.key);
  if (key == nullptr || key->value != range.key || key->is_free) return nullptr;
  if (key->pd.get() != accessor.pd && key != null_key_) return nullptr;
  if ((key->access & accessor.right) != accessor.right) return nullptr;
  if (key->bound_qpn != kAnyQueuePair && key->bound_qpn != accessor.qpn) return nullptr;
  if (key->is_superseded_) key->ReportUse("superseded-key", accessor.qpn);
  if (IsFromStart(*key, range)) return key;
  if (!key->takes_offsets_too() || !Covers(*key, range.address, range.length)) return nullptr;
  key->ReportUse("offset-in-host-region", accessor.qpn);
  return key;
}

WQEKIT_HOT bool KeyTable::ResolveAtDepth(const Accessor& accessor, const MemoryRange& range, Spans& spans,
                                         int depth) const {
  if (range.length == 0) return true;
  const Key* key = Check(accessor, range);
  if (key == nullptr) return false;
  uint64_t offset = IsFromStart(*key, range) ? range.address - key->start : range.address;
  if (key->kind == Key::Kind::kRegion) {
    // An implicit region's memory starts at the null pointer, to which nothing may be added.
    spans.push_back({HostPointer(reinterpret_cast<uintptr_t>(key->host) + offset), range.length});
    return true;
  }
  if (key == null_key_) {
    AppendNothing(accessor.right & kWritingRights, range.length, spans);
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
