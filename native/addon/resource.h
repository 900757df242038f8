// Ownership. JavaScript holds only integer handles, so it can never reach freed memory, and the registry closes
// every object before the objects that it depends on.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <memory>
#include <vector>

#include "addon/errors.h"

namespace wqekit::addon {

// The class of a resource. Subclasses of a class share its kind.
struct ResourceKind {
  const char* name;
  const char* destroyVerb;
};

class Resource {
 public:
  explicit Resource(const ResourceKind& kind) : kind_(kind) {}
  virtual ~Resource() = default;
  Resource(const Resource&) = delete;
  Resource& operator=(const Resource&) = delete;

  uint32_t handle() const { return handle_; }

  // Providers cast every object to their own type, so one from another device would be read as garbage.
  void requireSameDevice(const Resource* other) const {
    if (other != nullptr && other->root_ != root_) {
      throw UsageError{std::string("the ") + other->kind_.name + " belongs to another device"};
    }
  }

 protected:
  // Destroys the library's object and returns the verb's result. On failure the object must stay usable.
  virtual int release() = 0;

  // Called in place of a release that keeps failing, when the device is closed all the same.
  virtual void abandon() {}

 private:
  friend class Registry;

  const ResourceKind& kind_;
  uint32_t handle_ = 0;
  uint64_t serial_ = 0;
  Resource* root_ = this;
  std::vector<Resource*> parents_;
  std::map<uint64_t, Resource*> dependents_;  // by serial, so in order of creation
};

// A resource that is no more than one object of the library's, and the verb that destroys it.
template <typename Verbs>
class PlainResource : public Resource {
 public:
  PlainResource(const ResourceKind& kind, Verbs* created, int (*destroy)(Verbs*))
      : Resource(kind), verbs(created), destroy_(destroy) {}

  Verbs* const verbs;

 private:
  int release() override { return destroy_(verbs); }

  int (*const destroy_)(Verbs*);
};

class Registry {
 public:
  // A handle is a generation above a slot. It fits a small integer in V8, and the top of a work request id.
  static constexpr unsigned kSlotBits = 20;
  static constexpr unsigned kHandleBits = 30;

  struct Closure {
    std::vector<uint32_t> closed;
    VerbError failure{nullptr, 0};
  };

  ~Registry();

  uint32_t add(std::unique_ptr<Resource> resource, std::initializer_list<Resource*> parents);

  template <typename T>
  T* find(uint32_t handle) const {
    Resource* found = findAny(handle);
    return found != nullptr && &found->kind_ == &T::kKind ? static_cast<T*>(found) : nullptr;
  }

  template <typename T>
  T& get(uint32_t handle) const {
    T* found = find<T>(handle);
    if (found == nullptr) throw UsageError{std::string("expected an open ") + T::kKind.name};
    return *found;
  }

  // Makes `parent` the only parent of `resource`.
  void reparent(Resource& resource, Resource& parent);

  // Closes the resource after its dependents. A handle that is already closed is ignored.
  Closure close(uint32_t handle);

  size_t openCount() const { return slots_.size() - freeSlots_.size(); }

 private:
  static constexpr uint32_t kSlotMask = (1u << kSlotBits) - 1;

  struct Slot {
    std::unique_ptr<Resource> resource;
    uint32_t generation = 0;
  };

  Resource* findAny(uint32_t handle) const {
    const uint32_t index = handle & kSlotMask;
    Resource* found = index < slots_.size() ? slots_[index].resource.get() : nullptr;
    return found != nullptr && found->handle_ == handle ? found : nullptr;
  }
  bool closeTree(Resource& resource, Closure& closure);
  void closeDependents(Resource& resource, Closure& closure);
  void abandonDependents(Resource& resource, Closure& closure);
  void remove(Resource& resource, Closure& closure);

  std::vector<Slot> slots_;
  std::vector<uint32_t> freeSlots_;
  uint64_t nextSerial_ = 0;
};

}  // namespace wqekit::addon
