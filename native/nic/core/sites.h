// Numbers for the places from which the program posts and calls, so that a record can say where in four bytes.
#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

namespace wqekit::nic {

class Observers;

// A stack on one thread.
struct Site {
  struct Frame {
    // The path of an executable or a library, or empty for code that is in no file.
    std::string module;
    // Of a byte inside the instruction, as the module's own symbols count addresses.
    uintptr_t offset;
  };

  uint32_t number;
  int thread;
  std::string thread_name;
  // From the innermost.
  std::vector<Frame> frames;
};

class Sites {
 public:
  explicit Sites(const Observers& observers) : observers_(observers) {}

  // The number of the caller's stack, or 0 while `enabled` is false. Observers hear of each site once. In a signal
  // handler, `interrupted_at` is the instruction at which the stack is to start.
  uint32_t Current(uintptr_t interrupted_at = 0) { return enabled ? Capture(interrupted_at) : 0; }

  bool enabled = false;
  // While the device runs for a trapped doorbell, that doorbell's site.
  uint32_t ringing = 0;

 private:
  uint32_t Capture(uintptr_t interrupted_at);

  const Observers& observers_;
  std::unordered_map<std::string, uint32_t> numbers_;
};

}  // namespace wqekit::nic
