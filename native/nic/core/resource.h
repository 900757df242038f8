#pragma once

#include <cstdint>
#include <memory>

#include "nic/core/number_table.h"

namespace wqekit::nic {

class Context;

// Anything a program holds a handle to.
class Resource : public std::enable_shared_from_this<Resource> {
 public:
  Resource() = default;
  Resource(const Resource&) = delete;
  Resource& operator=(const Resource&) = delete;
  virtual ~Resource() = default;

  // Only a Dependency counts. A plain shared_ptr keeps the memory alive, and does not stop a destroy.
  bool in_use() const { return dependants_ != 0; }

  // The context that has a handle to it, and in which commands may name it by its number.
  const Context* owner = nullptr;

 private:
  template <typename T>
  friend class Dependency;

  uint32_t dependants_ = 0;
};

template <typename T>
std::shared_ptr<T> Share(T& resource) {
  return {resource.shared_from_this(), &resource};
}

// What one resource holds of another, as a queue pair does of its CQ. The other cannot be destroyed meanwhile.
template <typename T>
class Dependency {
 public:
  Dependency() = default;
  template <typename Derived>
  Dependency(std::shared_ptr<Derived> target) : target_(target.get()), resource_(std::move(target)) {
    if (resource_) ++resource_->dependants_;
  }
  Dependency(const Dependency& other) : target_(other.target_), resource_(other.resource_) {
    if (resource_) ++resource_->dependants_;
  }
  Dependency& operator=(Dependency other) {
    std::swap(target_, other.target_);
    resource_.swap(other.resource_);
    return *this;
  }
  ~Dependency() {
    if (resource_) --resource_->dependants_;
  }

  T* get() const { return target_; }
  T* operator->() const { return target_; }
  T& operator*() const { return *target_; }
  explicit operator bool() const { return target_ != nullptr; }
  bool operator==(const Dependency& other) const { return target_ == other.target_; }
  bool operator!=(const Dependency& other) const { return target_ != other.target_; }

 private:
  T* target_ = nullptr;
  std::shared_ptr<Resource> resource_;
};

struct ProtectionDomain : Resource {
  explicit ProtectionDomain(NumberTable<ProtectionDomain>& table) : entry(table, this) {}
  const NumberTable<ProtectionDomain>::Entry entry;
  const uint32_t number = entry.number;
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
  uint64_t cookie() const { return cookie_; }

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
