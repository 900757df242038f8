// The lock that guards all of the device's state, and the thread that plays the silicon.
#pragma once

#include "nic/core/descriptor.h"
#include "nic/core/engine.h"

namespace wqekit::nic {

class DeviceLock {
 public:
  DeviceLock() { Acquire(); }
  DeviceLock(const DeviceLock&) = delete;
  DeviceLock& operator=(const DeviceLock&) = delete;
  ~DeviceLock() { Release(); }

  // True inside the device, whose own system calls the hooks must leave alone.
  static bool held_by_this_thread();

  // For fork handlers, which cannot use a scope.
  static void Acquire();
  static void Release();
  static void ReleaseInChild();
};

// Posting makes no system call, so the thread polls: flat out while there is work, and ever more rarely after it.
// Every method needs the device lock. The thread never ends, so the object must never be destroyed.
class DeviceThread {
 public:
  explicit DeviceThread(Engine& engine) : engine_(engine) {}

  bool stepped() const { return stepped_; }
  void SetStepped(bool stepped) { stepped_ = stepped; }

  // Starts the thread or cuts its sleep short, unless the device is stepped. Returns 0 or an errno.
  int Wake();

 private:
  struct Rest {
    Nanoseconds duration = 0;
    int link_descriptor = -1;
    bool yields = false;
  };

  [[noreturn]] void Loop();
  Rest Work();
  void Sleep(const Rest& rest) const;

  Engine& engine_;
  Descriptor alarm_;
  Nanoseconds last_active_ = 0;
  bool stepped_ = false;
  bool sleeping_long_ = false;
};

}  // namespace wqekit::nic
