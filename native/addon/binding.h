// What each function of the addon is called with: its arguments, and this thread's resources and sandbox.
#pragma once

#include <memory>

#include "addon/errors.h"
#include "addon/resource.h"
#include "napi/exports.h"

namespace wqekit::addon {

using napi::Bytes;
using napi::Reference;
using napi::Value;

// The sandbox's memory. It grows but never moves.
class SandboxMemory {
 public:
  explicit SandboxMemory(Value viewFunction);

  uint8_t* at(uint32_t offset, size_t length) {
    if (offset + length > bytes_.length) followGrowth(offset + length);
    return bytes_.data + offset;
  }
  bool overlaps(Bytes other);

 private:
  void followGrowth(size_t needed);

  Reference viewFunction_;
  std::unique_ptr<Reference> view_;
  Bytes bytes_{};
};

// What the addon keeps for each JavaScript thread. The registry comes last so that it goes first: queues must be
// destroyed while the memory that holds their rings still exists.
struct ThreadState {
  std::unique_ptr<Reference> makeError;
  std::unique_ptr<Reference> onReadable;
  std::unique_ptr<SandboxMemory> sandbox;
  std::unique_ptr<Reference> namedDoorbellOwner;
  const uint32_t* namedDoorbell = nullptr;
  Registry registry;
};

class Call : public napi::Call {
 public:
  struct Target {
    Value (*function)(const Call&);
    ThreadState* state;
  };

  using napi::Call::Call;

  template <typename T>
  T& resource(size_t index) const {
    return state().registry.get<T>((*this)[index].u32());
  }

  // The resource that `handle` names, or null when it is undefined.
  template <typename T>
  T* optionalResource(Value handle) const {
    return handle.isUndefined() ? nullptr : &state().registry.get<T>(handle.u32());
  }

  // Registers a new resource and returns `{handle}`, to which the caller adds. Null parents are skipped.
  Value adopt(std::unique_ptr<Resource> resource, std::initializer_list<Resource*> parents) const {
    return object().set("handle", state().registry.add(std::move(resource), parents));
  }

  const Target& target() const { return *static_cast<Target*>(data()); }
  ThreadState& state() const { return *target().state; }
  Registry& registry() const { return state().registry; }
  SandboxMemory& sandbox() const { return *state().sandbox; }
};

using Exports = napi::Exports<Call>;

}  // namespace wqekit::addon
