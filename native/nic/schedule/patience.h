// How long the hostile device may keep a program waiting. Long holds show races best, but a run of a million messages
// must still end, and no timeout of a second may fire. So holds are paid for from an allowance, which starts large and
// is topped up slowly.
#pragma once

#include <algorithm>
#include <utility>

#include "nic/core/clock.h"
#include "nic/core/random.h"

namespace wqekit::nic::schedule {

class Patience {
 public:
  explicit Patience(Nanoseconds now) : topped_up_at_(now) {}

  // Each of these tops the allowance up. A new queue pair often means a new test case.
  void CountQueuePair() { Add(allowance_, 2 * kMillisecond); }
  void CountWqe() { Add(allowance_, ++wqes_ < kManyWqes ? 50 * kMicrosecond : 5 * kMicrosecond); }
  void CountTime(Nanoseconds now) {
    const Nanoseconds elapsed = now - std::exchange(topped_up_at_, now);
    Add(allowance_, elapsed / kShareOfTime);
    Add(ceiling_, elapsed / 2);
  }

  bool is_spent() const { return available() < kMillisecond; }

  // Returns the end of a hold that begins at `start`. A long one outlasts several short ones.
  Nanoseconds Hold(Nanoseconds start, bool is_long, Random& random) {
    const Nanoseconds least = available() >> (is_long ? 3 : 7 + random.Below(4));
    const Nanoseconds end = start + std::max(kShortestHold, least + (least * random.Below(256) >> 8));
    // Holds that overlap keep the program waiting only once.
    const Nanoseconds unpaid = end - std::min(end, std::max(start, paid_until_));
    allowance_ -= std::min(allowance_, unpaid);
    ceiling_ -= std::min(ceiling_, unpaid);
    paid_until_ = std::max(paid_until_, end);
    return end;
  }

 private:
  static constexpr Nanoseconds kMostAllowance = 200 * kMillisecond;
  // Any less, and waking the device would take longer than the hold.
  static constexpr Nanoseconds kShortestHold = 50 * kMicrosecond;
  static constexpr Nanoseconds kShareOfTime = 16;
  static constexpr uint64_t kManyWqes = 5000;

  static void Add(Nanoseconds& account, Nanoseconds time) { account = std::min(account + time, kMostAllowance); }
  Nanoseconds available() const { return std::min(allowance_, ceiling_); }

  Nanoseconds allowance_ = kMostAllowance;
  // Only time refills it, and at half speed. So however many requests top the allowance up, holds fill at most
  // kMostAllowance and half of any period, and delay a request by about twice kMostAllowance at the worst.
  Nanoseconds ceiling_ = kMostAllowance;
  Nanoseconds topped_up_at_;
  Nanoseconds paid_until_ = 0;
  uint64_t wqes_ = 0;
};

}  // namespace wqekit::nic::schedule
