#include "nic/core/device_lock.h"

#include <pthread.h>

#include <atomic>

namespace wqekit::nic {
namespace {

// Plain data, since the device thread outlives static destructors.
pthread_mutex_t device_mutex = PTHREAD_MUTEX_INITIALIZER;
std::atomic<int> waiters{0};
__attribute__((tls_model("initial-exec"))) thread_local bool holds_lock = false;

}  // namespace

bool DeviceLock::held_by_this_thread() { return holds_lock; }

bool DeviceLock::is_wanted() { return waiters.load(std::memory_order_relaxed) != 0; }

bool DeviceLock::TryAcquire() {
  if (pthread_mutex_trylock(&device_mutex) != 0) return false;
  holds_lock = true;
  return true;
}

void DeviceLock::Acquire() {
  if (TryAcquire()) return;
  ++waiters;
  pthread_mutex_lock(&device_mutex);
  --waiters;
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

}  // namespace wqekit::nic
