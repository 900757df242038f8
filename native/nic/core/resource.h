#pragma once

#include <cstdint>
#include <memory>

namespace wqekit::nic {

// Anything a program holds a handle to. Dependants keep a shared_ptr, so "in use" is "has another owner".
class Resource {
 public:
  Resource() = default;
  Resource(const Resource&) = delete;
  Resource& operator=(const Resource&) = delete;
  virtual ~Resource() = default;
};

struct ProtectionDomain : Resource {
  explicit ProtectionDomain(uint32_t assigned) : number(assigned) {}
  const uint32_t number;
};

// Opening the same file twice gives two handles that share one identity.
struct XrcDomain : Resource {
  struct Identity {};
  std::shared_ptr<Identity> identity;
};

// A descriptor from which the program reads completion events or asynchronous events.
class EventSink {
 public:
  virtual ~EventSink() = default;
  virtual bool Post(uint64_t cookie, uint32_t type) = 0;
  // Takes back the events of one object that the program has not read, and counts them.
  virtual uint32_t Withdraw(uint64_t cookie) = 0;
};

// Where one object's events go.
class EventTarget {
 public:
  EventTarget() = default;
  EventTarget(std::shared_ptr<EventSink> sink, uint64_t cookie) : sink_(std::move(sink)), cookie_(cookie) {}

  bool connected() const { return sink_ != nullptr; }

  void Raise(uint32_t type = 0) {
    if (sink_ && sink_->Post(cookie_, type)) ++posted_;
  }

  // Returns how many events the program has read: libibverbs waits until as many are acknowledged.
  uint32_t Close() {
    if (posted_ != 0) posted_ -= sink_->Withdraw(cookie_);
    sink_.reset();
    const uint32_t reported = posted_;
    posted_ = 0;
    return reported;
  }

 private:
  std::shared_ptr<EventSink> sink_;
  uint64_t cookie_ = 0;
  uint32_t posted_ = 0;
};

}  // namespace wqekit::nic
