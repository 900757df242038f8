#pragma once

#include <node_api.h>

#include <string>
#include <utility>

namespace wqekit::nic {

// Arguments of the wrong type read as zero or as empty.
class Call {
 public:
  Call(napi_env env, napi_callback_info info) : env_(env) {
    size_t count = kMaxArguments;
    napi_get_cb_info(env, info, &count, arguments_, nullptr, nullptr);
  }

  uint32_t Number(size_t index) const {
    uint32_t value = 0;
    napi_get_value_uint32(env_, arguments_[index], &value);
    return value;
  }

  std::string Text(size_t index) const {
    size_t length = 0;
    napi_get_value_string_utf8(env_, arguments_[index], nullptr, 0, &length);
    std::string text(length, '\0');
    napi_get_value_string_utf8(env_, arguments_[index], text.data(), length + 1, nullptr);
    return text;
  }

  // A Uint8Array's bytes.
  std::pair<uint8_t*, size_t> Bytes(size_t index) const {
    napi_typedarray_type type;
    size_t length = 0;
    void* data = nullptr;
    napi_get_typedarray_info(env_, arguments_[index], &type, &length, &data, nullptr, nullptr);
    return {static_cast<uint8_t*>(data), length};
  }

  napi_value Return(double number) const {
    napi_value value = nullptr;
    napi_create_double(env_, number, &value);
    return value;
  }

 private:
  static constexpr size_t kMaxArguments = 4;
  napi_env env_;
  napi_value arguments_[kMaxArguments] = {};
};

inline napi_property_descriptor Method(const char* name, napi_callback callback) {
  return {name, nullptr, callback, nullptr, nullptr, nullptr, napi_enumerable, nullptr};
}

}  // namespace wqekit::nic
