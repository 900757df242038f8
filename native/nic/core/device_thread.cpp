#include "nic/core/device_thread.h"

#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>

#include <algorithm>
#include <atomic>
#include <cerrno>

namespace wqekit::nic {
namespace {

// The thread spins for this long after its last work, then sleeps for a growing share of the time it has been idle.
constexpr Nanoseconds kSpinTime = 30 * kMicrosecond;
constexpr Nanoseconds kIdleShare = 4;
constexpr Nanoseconds kLongSleep = 200 * kMicrosecond;
constexpr Nanoseconds kLongestSleep = 10 * kMillisecond;
constexpr Nanoseconds kTimerSlack = 5 * kMicrosecond;

// Plain data, since the thread outlives static destructors.
pthread_mutex_t device_mutex = PTHREAD_MUTEX_INITIALIZER;
std::atomic<int> waiters{0};
__attribute__((tls_model("initial-exec"))) thread_local bool holds_lock = false;

}  // namespace

bool DeviceLock::held_by_this_thread() { return holds_lock; }

void DeviceLock::Acquire() {
  if (pthread_mutex_trylock(&device_mutex) != 0) {
    ++waiters;
    pthread_mutex_lock(&device_mutex);
    --waiters;
  }
  holds_lock = true;
}

void DeviceLock::Release() {
  holds_lock = false;
  pthread_mutex_unlock(&device_mutex);
}

void DeviceLock::ReleaseInChild() {
  waiters = 0;
  Release();
}

int DeviceThread::Wake() {
  if (stepped_) return 0;
  last_active_ = Now();
  if (alarm_.valid()) {
    if (std::exchange(sleeping_long_, false)) eventfd_write(alarm_.get(), 1);
    return 0;
  }

  alarm_ = Descriptor(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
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
  if (error == 0) return pthread_detach(thread);
  alarm_ = Descriptor();
  return error;
}

void DeviceThread::Loop() {
  prctl(PR_SET_NAME, "wqekit-nic");
  prctl(PR_SET_TIMERSLACK, kTimerSlack);
  for (;;) {
    const Rest rest = Work();
    if (rest.duration != 0) Sleep(rest);
    if (rest.yields) sched_yield();
    // The mutex is not fair, and this thread would always win it back.
    while (waiters.load(std::memory_order_relaxed) != 0) sched_yield();
  }
}

DeviceThread::Rest DeviceThread::Work() {
  const DeviceLock lock;
  sleeping_long_ = true;
  if (stepped_) return {kNever};
  const bool active = engine_.RunPass();
  if (!active && !engine_.needs_polling()) return {kNever};

  const Nanoseconds now = Now();
  if (active) last_active_ = now;
  const Nanoseconds idle = now - last_active_;
  const Nanoseconds until_timer = std::max(engine_.next_deadline(), now) - now;
  const Nanoseconds duration = idle < kSpinTime ? 0 : std::min({idle / kIdleShare, kLongestSleep, until_timer});
  sleeping_long_ = duration >= kLongSleep;
  Link* link = engine_.link();
  if (link == nullptr) return {duration};
  // The peer's device may be waiting for this core. Yielding at other times would hand a whole time slice to a
  // program that polls.
  const bool yields = link->WasSaturated() && duration == 0;
  return {duration, duration != 0 ? link->PrepareToSleep() : -1, yields};
}

void DeviceThread::Sleep(const Rest& rest) const {
  pollfd descriptors[] = {{alarm_.get(), POLLIN, 0}, {rest.link_descriptor, POLLIN, 0}};
  const timespec timeout{static_cast<time_t>(rest.duration / kSecond), static_cast<long>(rest.duration % kSecond)};
  ppoll(descriptors, 2, rest.duration == kNever ? nullptr : &timeout, nullptr);
  eventfd_t count;
  if (descriptors[0].revents & POLLIN) eventfd_read(alarm_.get(), &count);
  // A program that closes every descriptor must not leave this thread spinning.
  if (descriptors[0].revents & POLLNVAL) usleep(kLongestSleep / kMicrosecond);
}

}  // namespace wqekit::nic
