// JavaScript's values, for the addon and for the software NIC's controls. Only value.cpp includes node-addon-api, which
// takes seconds to compile, and users compile this code themselves.
#pragma once

#include <js_native_api_types.h>

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>

namespace wqekit::napi {

struct Bytes {
  uint8_t* data;
  size_t length;
};

// A JavaScript value, valid until the current call returns. Reading it as the wrong type throws.
class Value {
 public:
  Value() = default;  // undefined
  Value(napi_env env, napi_value value) : env_(env), value_(value) {}
  static Value of(napi_env env, double number);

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
  Value& setFunction(const char* property, napi_callback function, void* data);
  void push(Value element);

  // Calls this function. The result is undefined if it throws, and the exception stays pending.
  Value operator()(std::initializer_list<Value> arguments) const;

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

// One call from JavaScript: its arguments, and the means to make its result.
class Call {
 public:
  Call(napi_env env, napi_callback_info info);

  Value operator[](size_t index) const { return {env_, arguments_[index]}; }

  Value object() const;
  Value array() const;
  Value number(double value) const { return Value::of(env_, value); }
  Value boolean(bool value) const;
  Value text(const char* value) const;
  Value bytes(const void* data, size_t length) const;  // a copy, as a Uint8Array

  napi_env env() const { return env_; }
  void* data() const { return data_; }  // as given to Value::setFunction

 private:
  static constexpr size_t kMaxArguments = 4;

  napi_env env_;
  napi_value arguments_[kMaxArguments];
  void* data_ = nullptr;
};

// Call it in a catch block. It does nothing in a worker that is being terminated, which can run no JavaScript.
void throwCurrentException(napi_env env) noexcept;

}  // namespace wqekit::napi
