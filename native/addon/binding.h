// The addon's view of JavaScript. Only binding.cpp includes napi.h, which takes seconds to compile, and users
// compile this addon themselves.
#pragma once

#include <js_native_api_types.h>

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <vector>

#include "addon/errors.h"
#include "addon/resource.h"

namespace wqekit::addon {

struct Bytes {
  uint8_t* data;
  size_t length;
};

// A JavaScript value, valid until the current call returns. Reading it as the wrong type throws.
class Value {
 public:
  Value() = default;  // undefined
  Value(napi_env env, napi_value value) : env_(env), value_(value) {}

  bool isUndefined() const;
  bool flag() const;  // undefined reads as false
  uint32_t u32() const;
  uint32_t u32Or(uint32_t fallback) const { return isUndefined() ? fallback : u32(); }
  uint64_t u64() const;  // a bigint, or a safe integer
  std::string string() const;
  Bytes bytes() const;        // a Uint8Array
  Bytes sharedBytes() const;  // a Uint8Array over a SharedArrayBuffer, which cannot be detached or shrunk
  Value operator[](const char* property) const;

  Value& set(const char* property, Value value);
  Value& set(const char* property, double number);
  Value& setText(const char* property, const char* text);
  Value& setBigint(const char* property, uint64_t number);
  Value& setBytes(const char* property, const void* data, size_t length);
  void push(Value element);

  napi_env env() const { return env_; }
  napi_value handle() const { return value_; }

 private:
  napi_env env_ = nullptr;
  napi_value value_ = nullptr;
};

// Keeps a JavaScript object from being collected.
class Reference {
 public:
  explicit Reference(Value value);
  ~Reference();
  Reference(const Reference&) = delete;
  Reference& operator=(const Reference&) = delete;

  Value value() const;

 private:
  napi_env env_;
  napi_ref reference_ = nullptr;
};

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
  Registry registry;
};

// One call from JavaScript.
class Call {
 public:
  static constexpr size_t kMaxArguments = 4;

  Call(napi_env env, const napi_value* arguments, ThreadState& state)
      : env_(env), arguments_(arguments), state_(state) {}

  Value operator[](size_t index) const { return {env_, arguments_[index]}; }

  template <typename T>
  T& resource(size_t index) const {
    return state_.registry.get<T>((*this)[index].u32());
  }

  // The resource that `handle` names, or null when it is undefined.
  template <typename T>
  T* optionalResource(Value handle) const {
    return handle.isUndefined() ? nullptr : &state_.registry.get<T>(handle.u32());
  }

  // Registers a new resource and returns `{handle}`, to which the caller adds. Null parents are skipped.
  Value adopt(std::unique_ptr<Resource> resource, std::initializer_list<Resource*> parents) const {
    return object().set("handle", state_.registry.add(std::move(resource), parents));
  }

  Value object() const;
  Value array() const;
  Value number(double value) const;
  Value boolean(bool value) const;
  Value text(const char* value) const;

  napi_env env() const { return env_; }
  ThreadState& state() const { return state_; }
  Registry& registry() const { return state_.registry; }
  SandboxMemory& sandbox() const {
    if (!state_.sandbox) throw UsageError{"the addon has not been initialised"};
    return *state_.sandbox;
  }

 private:
  napi_env env_;
  const napi_value* arguments_;
  ThreadState& state_;
};

// Tells TypeScript, from the event loop, that the descriptor of the resource `handle` can be read.
void notifyReadable(napi_env env, ThreadState& state, uint32_t handle);

// A file adds its functions to the module with one static object of this type.
struct Exports {
  struct Entry {
    const char* name;
    Value (*function)(const Call&);
  };
  Exports(std::initializer_list<Entry> entries);
};

}  // namespace wqekit::addon
