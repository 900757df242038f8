// A card pins the pages that it uses. We cannot, so every touch of the program's memory goes through this guard.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace wqekit::nic {

// Handles SIGSEGV and SIGBUS, and passes on those that are not ours. Idempotent; call it under the device lock.
void InstallGuard();

bool RunGuarded(void (*body)(void*), void* argument, const void** fault_address);

// Runs `body`, and returns false if it faulted. A fault abandons the body, so it must own nothing.
template <typename Body>
bool Guarded(Body body, const void** fault_address = nullptr) {
  return RunGuarded([](void* argument) { (*static_cast<Body*>(argument))(); }, &body, fault_address);
}

bool GuardedCopy(void* target, const void* source, size_t bytes);

// Whether a range is mapped now.
bool IsMapped(uint64_t address, uint64_t bytes);

inline uint8_t* HostPointer(uint64_t address) { return reinterpret_cast<uint8_t*>(static_cast<uintptr_t>(address)); }

struct Span {
  uint8_t* data;
  size_t size;
};
using Spans = std::vector<Span>;

// A message's bytes, left where they are. It is valid only during the call that passes it.
class Payload {
 public:
  Payload() = default;
  explicit Payload(const Span& span) : begin_(&span), end_(&span + 1) {}
  explicit Payload(const Spans& spans) : begin_(spans.data()), end_(spans.data() + spans.size()) {}

  const Span* begin() const { return begin_; }
  const Span* end() const { return end_; }

  size_t bytes() const {
    size_t total = 0;
    for (const Span& span : *this) total += span.size;
    return total;
  }

 private:
  const Span* begin_ = nullptr;
  const Span* end_ = nullptr;
};

// These find out without changing a byte.
bool IsReadable(Payload payload);
bool IsWritable(Payload payload);

enum class CopyResult { kDone, kSourceFault, kTargetFault };

// Copies until either side ends. The last byte lands last, since latency tests spin on it.
CopyResult Copy(Payload target, Payload source);

}  // namespace wqekit::nic
