#pragma once

#include "addon/binding.h"

struct uv_poll_s;

namespace wqekit::addon {

// Has the event loop say when a descriptor can be read. It never keeps the process alive: every wait has a timer.
class Watcher {
 public:
  Watcher() = default;
  ~Watcher() { stop(); }
  Watcher(const Watcher&) = delete;
  Watcher& operator=(const Watcher&) = delete;

  // Reports `owner`'s handle to TypeScript once, the next time that `descriptor` is readable.
  void watchOnce(const Call& call, int descriptor, const Resource& owner);

  // Must come before the descriptor is closed.
  void stop();

 private:
  static void onReadable(uv_poll_s* poll, int status, int events);

  uv_poll_s* poll_ = nullptr;
  napi_env env_ = nullptr;
  ThreadState* state_ = nullptr;
  uint32_t handle_ = 0;
};

// So that reading an event that is not there fails instead of blocking the event loop.
void makeNonBlocking(int descriptor);

}  // namespace wqekit::addon
