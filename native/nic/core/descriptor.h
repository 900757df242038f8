#pragma once

#include <unistd.h>

#include <cstdint>
#include <utility>

namespace wqekit::nic {

// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  // For one that outlives the call that made it. The program does not know of it, and may close every number and
  // then open files of its own. So it moves out of the way, and is checked at each use.
  static Descriptor Hidden(int number);

  Descriptor(Descriptor&& other) noexcept { *this = std::move(other); }
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    std::swap(ticket_, other.ticket_);
    return *this;
  }
  ~Descriptor();

  bool valid() const { return number_ >= 0; }
  // -1 for a hidden one that the program has closed.
  int get() const { return ticket_ == 0 || IsStillOurs() ? number_ : -1; }
  // Not for a hidden one.
  int Release() { return std::exchange(number_, -1); }

 private:
  bool IsStillOurs() const;

  int number_ = -1;
  // Tells a hidden descriptor from a later one with the same number.
  uint32_t ticket_ = 0;
};

#pragma GCC visibility push(default)
// The lowest hidden descriptor in a range, or -1. It takes no lock, so that hooks on closing can spare them.
int FindHiddenDescriptor(unsigned first, unsigned last);
#pragma GCC visibility pop

}  // namespace wqekit::nic
