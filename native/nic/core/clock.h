#pragma once

#include <time.h>

#include <cstdint>

namespace wqekit::nic {

using Nanoseconds = uint64_t;

constexpr Nanoseconds kMicrosecond = 1000;
constexpr Nanoseconds kMillisecond = 1000 * kMicrosecond;
constexpr Nanoseconds kSecond = 1000 * kMillisecond;
constexpr Nanoseconds kNever = ~Nanoseconds{0};

// The machine's monotonic clock, for sleeping and for time stamps. What the device does depends on Clock alone.
inline Nanoseconds Now() {
  timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return static_cast<Nanoseconds>(time.tv_sec) * kSecond + static_cast<Nanoseconds>(time.tv_nsec);
}

// The device's time. It runs with the machine's until it is stopped, and then moves only when it is told to.
class Clock {
 public:
  Nanoseconds Now() const { return stopped_ ? stopped_at_ : nic::Now() + lead_; }
  bool stopped() const { return stopped_; }

  void SetStopped(bool stopped) {
    stopped_at_ = Now();
    if (stopped_ && !stopped) lead_ = stopped_at_ - nic::Now();
    stopped_ = stopped;
  }

  // Never goes back.
  void AdvanceTo(Nanoseconds time) {
    const Nanoseconds now = Now();
    if (time > now) (stopped_ ? stopped_at_ : lead_) += time - now;
  }

  // When the machine's clock will show that a running clock has reached `time`.
  Nanoseconds ToMachineTime(Nanoseconds time) const { return time == kNever ? kNever : time - lead_; }

 private:
  bool stopped_ = false;
  Nanoseconds stopped_at_ = 0;
  // How far this clock is ahead of the machine's, modulo 2^64.
  Nanoseconds lead_ = 0;
};

}  // namespace wqekit::nic
