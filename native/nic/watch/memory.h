// Tells whether the program has changed a buffer: by a digest of its bytes, and a log of what the card wrote.
#pragma once

#include <array>

#include "nic/core/keys.h"
#include "nic/core/work.h"

namespace wqekit::nic::watch {

struct Range {
  uint64_t start = 0;
  uint64_t length = 0;

  uint64_t end() const { return start + length; }
  bool Overlaps(const Range& other) const {
    return length != 0 && other.length != 0 && (start - other.start < other.length || other.start - start < length);
  }
  bool operator==(const Range& other) const { return start == other.start && length == other.length; }
};

// One pointer of a WQE.
struct Buffer {
  uint32_t key;
  // As the WQE names it.
  Range named;
  // In the program's memory. Empty unless the key is a region that covers it.
  Range host;

  static Buffer Of(const KeyTable& keys, const Segment& segment);
  bool Overlaps(const Buffer& other) const {
    return host.Overlaps(other.host) || (key == other.key && named.Overlaps(other.named));
  }
};

// Any change to the bytes is all but sure to change the result, and it is all but never 0. The bytes must be readable.
uint64_t Digest(const uint8_t* bytes, size_t length, uint64_t seed = 0);

// Like Digest, it reads as the card does, unseen by sanitizers.
uint8_t PeekByte(const uint8_t* byte);

// The card's latest writes to the program's memory.
class Placements {
 public:
  void Add(Payload target, bool in_completion);
  // Counts up with each write.
  uint64_t stamp() const { return count_; }
  // Whether a change to `range` since `stamp` may be the card's doing. It may, when the log does not reach that far
  // back.
  bool MayExplain(const Range& range, uint64_t stamp) const;

 private:
  struct Write {
    Range range;
    uint64_t stamp;
    bool in_completion;
  };

  std::array<Write, 4096> log_{};
  uint64_t count_ = 0;
  uint64_t logged_ = 0;
  // Of the newest write that has left the log.
  uint64_t forgotten_ = 0;
};

}  // namespace wqekit::nic::watch
