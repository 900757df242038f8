#include "nic/core/work.h"

#include <algorithm>

namespace wqekit::nic {

bool SegmentList::Check(const KeyTable& keys, const Accessor& accessor) const {
  return std::all_of(begin(), end(), [&](const Segment& segment) {
    if (segment.inline_data != nullptr || segment.length == 0) return true;
    return keys.Check(accessor, {segment.key, segment.address, segment.length}) != nullptr;
  });
}

bool SegmentList::Resolve(const KeyTable& keys, const Accessor& accessor, uint64_t offset, uint64_t length,
                          Spans& spans) const {
  for (const Segment& segment : *this) {
    if (length == 0) break;
    if (offset >= segment.length) {
      offset -= segment.length;
      continue;
    }
    const uint64_t bytes = std::min(length, segment.length - offset);
    if (segment.inline_data != nullptr) {
      spans.push_back({segment.inline_data + offset, bytes});
    } else if (!keys.Resolve(accessor, {segment.key, segment.address + offset, bytes}, spans)) {
      return false;
    }
    offset = 0;
    length -= bytes;
  }
  return length == 0;
}

bool SegmentList::HoldsPointers(const KeyTable& keys, uint64_t length) const {
  for (const Segment& segment : *this) {
    if (length == 0) break;
    const Key* key = keys.FindByIndex(segment.key);
    if (key == nullptr || key->kind != Key::Kind::kRegion || key->host != HostPointer(key->start)) return false;
    if (segment.address < key->start) return false;
    length -= std::min<uint64_t>(length, segment.length);
  }
  return true;
}

}  // namespace wqekit::nic
