// With nothing to check, the doorbell trap is only a matter of speed. It spares a lone doorbell the wait until the
// device thread looks, and it slows a stream of doorbells down. So it comes and goes with the program's pace.
#pragma once

#include <algorithm>
#include <utility>

#include "nic/core/clock.h"

namespace wqekit::nic::hooks {

class Pace {
 public:
  // The device thread has found a doorbell. Says whether to set the trap.
  bool OnFound() {
    if (++found_ < patience_) return false;
    found_ = streak_ = 0;
    return true;
  }

  // The trap has held the program from `start` to `end`. Says whether to lift it.
  bool OnTrapped(Nanoseconds start, Nanoseconds end, bool was_needed) {
    const bool was_in_vain = start - std::exchange(last_end_, end) < kStreamGap || !was_needed;
    streak_ = was_in_vain ? streak_ + 1 : 0;
    if (!was_in_vain) patience_ = std::max(patience_ - 1, kLeastPatience);
    if (streak_ < kStreamLength) return false;
    // Otherwise a long stream would have the trap set and lifted again and again.
    patience_ = std::min(4 * patience_, kMostPatience);
    return true;
  }

 private:
  static constexpr Nanoseconds kStreamGap = 8 * kMicrosecond;
  static constexpr uint32_t kStreamLength = 24;
  static constexpr uint32_t kLeastPatience = 8;
  static constexpr uint32_t kMostPatience = 8192;

  uint32_t patience_ = kLeastPatience;
  uint32_t found_ = 0;
  uint32_t streak_ = 0;
  Nanoseconds last_end_ = 0;
};

}  // namespace wqekit::nic::hooks
