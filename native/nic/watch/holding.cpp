#include "nic/watch/holding.h"

#include <pthread.h>

#include <algorithm>
#include <utility>

#include "nic/core/valgrind.h"
#include "nic/nic.h"

namespace wqekit::nic::watch {
namespace {

constexpr Nanoseconds kWaitingTime = kMillisecond;
constexpr Nanoseconds kLookInterval = 100 * kMicrosecond;
constexpr Nanoseconds kLongestSilence = 250 * kMillisecond;
constexpr Nanoseconds kLongestHold = 500 * kMillisecond;
// After the first two seconds' worth, holds take at most a tenth of the time. Each counts as 10 ms or more.
constexpr Nanoseconds kCostFactor = 10;
constexpr Nanoseconds kCredit = kCostFactor * 2 * kSecond;
constexpr Nanoseconds kLeastCost = 10 * kMillisecond;

// Valgrind translates each piece of code when it first runs, on the program's time.
Nanoseconds Stretched(Nanoseconds time, Nanoseconds under_valgrind) {
  return valgrind::IsRunning() ? time * under_valgrind : time;
}

Nanoseconds Read(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return static_cast<Nanoseconds>(time.tv_sec) * kSecond + static_cast<Nanoseconds>(time.tv_nsec);
}

// Reading a thread's clock brings the process's up to date with it, so that comes first.
Nanoseconds ProgramTime() {
  const std::optional<clockid_t> device = Nic::Get().thread.cpu_clock();
  const Nanoseconds device_time = device ? Read(*device) : 0;
  return Read(CLOCK_PROCESS_CPUTIME_ID) - device_time;
}

}  // namespace

void Holding::OnDoorbell(Nanoseconds now) {
  if (began_ == 0 && paid_until_ > now + kCredit) return;
  if (began_ == 0) began_ = now;
  rung_at_ = now;
  pthread_getcpuclockid(pthread_self(), &poster_);
  is_ringing_ = true;
}

void Holding::OnPass() {
  if (std::exchange(is_ringing_, false)) program_time_ = ProgramTime();
}

bool Holding::HasProgramWaited() const {
  Read(poster_);
  return ProgramTime() > program_time_ + Stretched(kWaitingTime, 100);
}

Nanoseconds Holding::Until(Nanoseconds now) {
  if (began_ == 0) return 0;
  if (now < rung_at_ + Stretched(kLongestSilence, 10) && now < began_ + Stretched(kLongestHold, 10) &&
      (is_ringing_ || !HasProgramWaited())) {
    return now + std::max(kLookInterval, (now - rung_at_) / 8);
  }
  End(now);
  return 0;
}

bool Holding::End(Nanoseconds now) {
  if (began_ == 0) return false;
  const Nanoseconds held = std::min(now - std::exchange(began_, 0), kLongestHold);
  paid_until_ = std::max(paid_until_, now) + kCostFactor * std::max(held, kLeastCost);
  return true;
}

}  // namespace wqekit::nic::watch
