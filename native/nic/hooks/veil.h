// Makes pages of the program unreadable, to learn when it first looks at them. All of this needs the device lock.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

namespace wqekit::nic::hooks {

class Veil {
 public:
  // `on_end` must call Lift. It runs when the program or the device touches the pages, or else when the process exits.
  explicit Veil(std::function<void(bool is_touched)> on_end) : on_end_(std::move(on_end)) {}
  Veil(const Veil&) = delete;
  Veil& operator=(const Veil&) = delete;
  ~Veil();

  // The pages must be writable, and hold nothing that the program gives to a system call, which would fail. False where
  // nothing may fault, as under a debugger.
  bool Draw(uint8_t* pages, size_t bytes);
  // The program may make its memory writable for reasons of its own, as a WebAssembly memory does when it grows.
  void Renew() const;
  void Lift();
  bool is_drawn() const { return is_drawn_; }

 private:
  friend class Veils;

  const std::function<void(bool)> on_end_;
  uint8_t* pages_ = nullptr;
  size_t bytes_ = 0;
  bool is_drawn_ = false;
};

}  // namespace wqekit::nic::hooks
