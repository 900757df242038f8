#include "nic/core/device_thread.h"

#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>

namespace wqekit::nic {
namespace {

// The thread spins for this long after its last work, then sleeps for a growing share of the time it has been idle.
constexpr Nanoseconds kSpinTime = 30 * kMicrosecond;
constexpr Nanoseconds kIdleShare = 4;
constexpr Nanoseconds kShortestSleep = 4 * kMicrosecond;
constexpr Nanoseconds kLongSleep = 200 * kMicrosecond;
constexpr Nanoseconds kLongestSleep = 10 * kMillisecond;
constexpr Nanoseconds kTimerSlack = kMicrosecond;
constexpr uint32_t kMostSkippedSpins = 256;
// For how long a post shows how the program posts.
constexpr Nanoseconds kPostMemory = 100 * kMillisecond;

// A post or a poll returns within this time and one pass. The thread does what is left.
constexpr Nanoseconds kLongestPost = 100 * kMicrosecond;
constexpr Nanoseconds kLongestPoll = 5 * kMicrosecond;
// Polls that follow each other this closely are a spin.
constexpr Nanoseconds kSpinGap = 2 * kMicrosecond;
// A peer that has a core answers well within this time.
constexpr Nanoseconds kPatience = 20 * kMicrosecond;

// A card needs no core, so the thread that plays it should take one from a spinning program as soon as it wakes. From
// Linux 6.12 a short slice does that, with no privilege, unless the thread has only just run. A higher priority covers
// that case too, where the user may have one.
void AskToRunPromptly() {
  constexpr int kPriorityGain = 10;
  setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) - kPriorityGain);
  constexpr Nanoseconds kShortestSlice = 100 * kMicrosecond;
  struct {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t runtime, deadline, period;
  } attributes{sizeof attributes, SCHED_OTHER, 0, getpriority(PRIO_PROCESS, 0), 0, kShortestSlice, 0, 0};
  if (sched_getscheduler(0) == SCHED_OTHER) syscall(SYS_sched_setattr, 0, &attributes, 0);
}

Descriptor NewAlarm() { return Descriptor::Hidden(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)); }

}  // namespace

void YieldCore() { syscall(SYS_sched_yield); }

bool DeviceThread::SpinGovernor::MaySpin() { return to_skip_ == 0 || --to_skip_ == 0; }

void DeviceThread::SpinGovernor::Record(bool found_work) {
  penalty_ = found_work ? penalty_ / 2 : std::min(2 * penalty_ + 1, kMostSkippedSpins);
  to_skip_ = found_work ? 0 : penalty_;
}

int DeviceThread::Wake() {
  if (stepped_) return 0;
  expected_since_ = Now();
  if (started_) {
    if (wakes_at_ > expected_since_ + kLongSleep) Rouse();
    return 0;
  }

  alarm_ = NewAlarm();
  if (!alarm_.valid()) return errno;
  // The program's signals are not for this thread, but the guard needs the faults.
  sigset_t blocked;
  sigset_t previous;
  sigfillset(&blocked);
  sigdelset(&blocked, SIGSEGV);
  sigdelset(&blocked, SIGBUS);
  pthread_sigmask(SIG_SETMASK, &blocked, &previous);
  pthread_t thread;
  const auto main = [](void* self) -> void* { static_cast<DeviceThread*>(self)->Loop(); };
  const int error = pthread_create(&thread, nullptr, main, this);
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  started_ = error == 0;
  if (!started_) return error;
  pthread_getcpuclockid(thread, &cpu_clock_.emplace());
  return pthread_detach(thread);
}

void DeviceThread::Rouse() {
  if (std::exchange(wakes_at_, 0) != 0) eventfd_write(alarm_.get(), 1);
}

bool DeviceThread::RunPass(Nanoseconds now) {
  const uint64_t doorbells = engine_.doorbells_found();
  if (!engine_.RunPass()) return false;
  moved_at_ = now;
  if (engine_.doorbells_found() != doorbells && !AnnouncedPost::is_under_way()) unannounced_post_at_ = now;
  return true;
}

void DeviceThread::RunAfterPost() {
  if (stepped_) return;
  const Nanoseconds start = announced_post_at_ = Now();
  RunPass(start);
  Nanoseconds now = start;
  while (engine_.has_ready_work() && !DeviceLock::is_wanted() && (now = Now()) - start < kLongestPost) RunPass(now);
  HandBack(now);
}

DeviceThread::Polled DeviceThread::RunForPoll() {
  if (stepped_) return Polled::kIdle;
  Link* const link = engine_.link();
  const Nanoseconds start = Now();
  const bool spins = link != nullptr && start - idle_poll_at_ < kSpinGap;
  // While we watch the link ourselves, a peer needs no system call to reach us.
  const bool lingers = link != nullptr && start - moved_at_ < kPatience;
  if (link != nullptr) link->SetAttention(lingers ? Attention::kWatching : Attention::kAbsent);
  Nanoseconds now = start;
  bool moved = RunPass(now);
  while (!moved && spins && lingers && !DeviceLock::is_wanted() && now - start < kLongestPoll) {
    moved = RunPass(now = Now());
  }
  HandBack(now);
  if (moved) return Polled::kMoved;
  idle_poll_at_ = now;
  if (!spins || now - std::max(moved_at_, starved_at_) < kPatience) return Polled::kIdle;
  starved_at_ = now;
  return Polled::kStarved;
}

// The program may never call again, so the thread must be sure to wake for whatever comes next.
void DeviceThread::HandBack(Nanoseconds now) {
  if (wakes_at_ == 0) return;
  Link* const link = engine_.link();
  bool has_message = link != nullptr && !link->PrepareToSleep();
  if (has_message && RunPass(now)) has_message = !link->PrepareToSleep();
  const bool must_look_sooner = unannounced_post_at_ == now && wakes_at_ > now + kLongSleep;
  if (must_look_sooner) expected_since_ = now;
  if (has_message || must_look_sooner || engine_.has_ready_work() || engine_.next_deadline() < wakes_at_) Rouse();
}

void DeviceThread::Loop() {
  prctl(PR_SET_NAME, "wqekit-nic");
  prctl(PR_SET_TIMERSLACK, kTimerSlack);
  AskToRunPromptly();
  for (;;) {
    const Rest rest = Work();
    link_has_news_ = rest.duration != 0 && Sleep(rest);
    if (rest.yields) YieldCore();
    while (DeviceLock::is_wanted()) YieldCore();
  }
}

DeviceThread::Rest DeviceThread::Work() {
  const DeviceLock lock;
  wakes_at_ = kNever;
  if (stepped_) return {kNever};
  if (leaves_posts_alone_ && AnnouncedPost::is_under_way()) {
    wakes_at_ = 0;
    return {kLongSleep};
  }
  Link* const link = engine_.link();
  if (link != nullptr) link->SetAttention(link_has_news_ ? Attention::kWoken : Attention::kWatching);
  const Nanoseconds start = Now();
  const bool moved = RunPass(start);
  if (!moved && !engine_.needs_polling()) return {kNever};

  const Nanoseconds now = Now();
  const bool posts_unannounced = now - unannounced_post_at_ < kPostMemory;
  // A program that posts unannounced and shares this core cannot ring while we spin, whatever else may arrive.
  const bool found_work = posts_unannounced ? unannounced_post_at_ == start : moved;
  if (spins_until_ != 0 && (found_work || now >= spins_until_)) {
    governor_.Record(found_work);
    spins_until_ = 0;
  }
  if (moved && (posts_unannounced || now - announced_post_at_ >= kPostMemory)) {
    expected_since_ = now;
    if (spins_until_ == 0 && governor_.MaySpin()) spins_until_ = now + kSpinTime;
  }

  const Nanoseconds until_timer = std::max(engine_.next_deadline(), now) - now;
  const Nanoseconds pause = std::clamp((now - expected_since_) / kIdleShare, kShortestSleep, kLongestSleep);
  Rest rest{spins_until_ != 0 || engine_.has_ready_work() ? 0 : std::min(pause, until_timer)};
  if (link != nullptr) {
    if (rest.duration != 0) link->SetAttention(Attention::kAbsent);
    if (rest.duration != 0 && !link->PrepareToSleep()) rest.duration = 0;
    rest.link_descriptor = link->descriptor();
    // The peer's device may be waiting for this core. Yielding at other times would hand a whole time slice to a
    // program that polls.
    rest.yields = link->WasSaturated() && rest.duration == 0;
  }
  wakes_at_ = rest.duration == 0 ? 0 : now + rest.duration;
  return rest;
}

// Says whether the link woke it.
bool DeviceThread::Sleep(const Rest& rest) {
  pollfd descriptors[] = {{alarm_.get(), POLLIN, 0}, {rest.link_descriptor, POLLIN, 0}};
  // Never for ever, since the program may close the alarm.
  const Nanoseconds duration = std::min(rest.duration, kSecond);
  const timespec timeout{static_cast<time_t>(duration / kSecond), static_cast<long>(duration % kSecond)};
  ppoll(descriptors, 2, &timeout, nullptr);
  eventfd_t count;
  if (descriptors[0].revents & POLLIN) eventfd_read(alarm_.get(), &count);
  if (descriptors[0].fd < 0) {
    const DeviceLock lock;
    alarm_ = NewAlarm();
  }
  return descriptors[1].revents & POLLIN;
}

}  // namespace wqekit::nic
