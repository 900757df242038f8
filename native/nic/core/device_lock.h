// The lock that guards all of the device's state.
#pragma once

namespace wqekit::nic {

class DeviceLock {
 public:
  DeviceLock() { Acquire(); }
  DeviceLock(const DeviceLock&) = delete;
  DeviceLock& operator=(const DeviceLock&) = delete;
  ~DeviceLock() { Release(); }

  // True inside the device, whose own system calls the hooks must leave alone.
  static bool held_by_this_thread();
  // The mutex is not fair, so whoever takes it again and again must step aside while this is true.
  static bool is_wanted();

  // For fork handlers and for callers that may go without it, which cannot use a scope.
  static void Acquire();
  static bool TryAcquire();
  static void Release();
  static void ReleaseInChild();
};

}  // namespace wqekit::nic
