#include "nic/watch/memory.h"

#include <algorithm>
#include <cstring>

#include "nic/core/valgrind.h"

namespace wqekit::nic::watch {
namespace {

using Lanes = uint64_t __attribute__((vector_size(16)));

uint64_t Mix(uint64_t digest, uint64_t word) {
  digest = ((digest ^ word) + 0x2545'f491'4f6c'dd1d) * 0x9e37'79b9'7f4a'7c15;
  return digest ^ digest >> 32;
}

}  // namespace

Buffer Buffer::Of(const KeyTable& keys, const Segment& segment) {
  Buffer buffer{segment.key, {segment.address, segment.length}, {}};
  const Key* key = keys.FindByIndex(segment.key);
  // The null key names no memory, so its buffers overlap nothing.
  if (segment.key == kNullKey) return {segment.key, {}, {}};
  if (key == nullptr || key->value != segment.key || key->kind != Key::Kind::kRegion) return buffer;
  const uint64_t offset = segment.address - key->start;
  if (offset <= key->length && segment.length <= key->length - offset) {
    buffer.host = {reinterpret_cast<uintptr_t>(key->host) + offset, segment.length};
  }
  return buffer;
}

// Long buffers go through Fletcher's two running sums, which keep up with a copy. Sanitizers must not see the reads,
// which are the card's.
__attribute__((no_sanitize("address", "thread"))) uint64_t Digest(const uint8_t* bytes, size_t length, uint64_t seed) {
  constexpr size_t kStride = 4 * sizeof(Lanes);
  uint64_t digest = seed;
  if (length > kStride) {
    Lanes sums[4] = {};
    Lanes weighted[4] = {};
    for (; length >= kStride; bytes += kStride, length -= kStride) {
#pragma GCC unroll 4
      for (size_t lane = 0; lane < 4; ++lane) {
        Lanes words;
        __builtin_memcpy(&words, bytes + lane * sizeof words, sizeof words);
        sums[lane] += words;
        // Folding the high bits down keeps changes to them, such as a change of sign, from cancelling.
        weighted[lane] += sums[lane] ^ words >> 29;
      }
    }
    for (size_t lane = 0; lane < 4; ++lane) {
      digest = Mix(Mix(Mix(Mix(digest, sums[lane][0]), sums[lane][1]), weighted[lane][0]), weighted[lane][1]);
    }
  }
  for (uint64_t word; length >= sizeof word; bytes += sizeof word, length -= sizeof word) {
    __builtin_memcpy(&word, bytes, sizeof word);
    digest = Mix(digest, word);
  }
  for (; length != 0; --length) digest = Mix(digest, *bytes++);
  // A program may send bytes that it never set, such as a struct's padding.
  valgrind::MarkDefined(&digest, sizeof digest);
  return digest;
}

__attribute__((no_sanitize("address", "thread"))) uint8_t PeekByte(const uint8_t* byte) {
  uint8_t value = *byte;
  valgrind::MarkDefined(&value, sizeof value);
  return value;
}

void Placements::Add(Payload target, bool in_completion) {
  for (const Span& span : target) {
    const Write write{{reinterpret_cast<uintptr_t>(span.data), span.size}, ++count_, in_completion};
    const Write& last = log_[(logged_ - 1) % log_.size()];
    const bool repeats = logged_ != 0 && last.range == write.range && last.in_completion == in_completion;
    if (!repeats) forgotten_ = log_[logged_++ % log_.size()].stamp;
    log_[(logged_ - 1) % log_.size()] = write;
  }
}

// The library copies data out of a completion at some later poll, so such a write counts whenever it was logged.
bool Placements::MayExplain(const Range& range, uint64_t stamp) const {
  if (forgotten_ > stamp) return true;
  for (uint64_t age = 1; age <= std::min<uint64_t>(logged_, log_.size()); ++age) {
    const Write& write = log_[(logged_ - age) % log_.size()];
    if ((write.stamp > stamp || write.in_completion) && write.range.Overlaps(range)) return true;
  }
  return false;
}

}  // namespace wqekit::nic::watch
