#include "napi/value.h"

// Without this, node-addon-api aborts the process when a call fails because its worker is being terminated.
#define NODE_API_SWALLOW_UNTHROWABLE_EXCEPTIONS
#define NAPI_CPP_EXCEPTIONS
#include <napi.h>

#include <cstring>
#include <stdexcept>

namespace wqekit::napi {
namespace {

Napi::Value wrap(Value value) { return {value.env(), value.handle()}; }

// Out of line, or every reader of an argument would set up the frame that this needs.
[[noreturn, gnu::noinline]] void refuseType(const char* expected) {
  throw std::invalid_argument(std::string("the addon expected ") + expected);
}

void expectType(napi_status status, const char* expected) {
  if (status != napi_ok) refuseType(expected);
}

Value copyOf(napi_env env, const void* data, size_t length) {
  Napi::Uint8Array copy = Napi::Uint8Array::New(env, length);
  if (length > 0) std::memcpy(copy.Data(), data, length);
  return {env, copy};
}

}  // namespace

Value Value::of(napi_env env, double number) { return {env, Napi::Number::New(env, number)}; }

bool Value::isUndefined() const { return value_ == nullptr || wrap(*this).IsUndefined(); }

bool Value::flag() const { return !isUndefined() && wrap(*this).ToBoolean().Value(); }

uint32_t Value::u32() const {
  uint32_t result = 0;
  expectType(napi_get_value_uint32(env_, value_, &result), "a number");
  return result;
}

uint64_t Value::u64() const {
  if (wrap(*this).IsBigInt()) {
    bool lossless = false;
    return wrap(*this).As<Napi::BigInt>().Uint64Value(&lossless);
  }
  int64_t result = 0;
  expectType(napi_get_value_int64(env_, value_, &result), "a number or a bigint");
  return static_cast<uint64_t>(result);
}

std::string Value::string() const { return wrap(*this).As<Napi::String>().Utf8Value(); }

Bytes Value::bytes() const {
  napi_typedarray_type type = napi_int8_array;
  size_t length = 0;
  void* data = nullptr;
  napi_get_typedarray_info(env_, value_, &type, &length, &data, nullptr, nullptr);
  if (type != napi_uint8_array) refuseType("a Uint8Array");
  return {static_cast<uint8_t*>(data), length};
}

Bytes Value::sharedBytes() const {
  const Bytes result = bytes();
  napi_value buffer = nullptr;
  napi_get_typedarray_info(env_, value_, nullptr, nullptr, nullptr, &buffer, nullptr);
  if (Napi::Value(env_, buffer).IsArrayBuffer()) refuseType("memory in a SharedArrayBuffer");
  return result;
}

Value Value::operator[](const char* property) const { return {env_, wrap(*this).As<Napi::Object>().Get(property)}; }

Value& Value::set(const char* property, Value value) {
  wrap(*this).As<Napi::Object>().Set(property, value.handle());
  return *this;
}

Value& Value::set(const char* property, double number) { return set(property, of(env_, number)); }

Value& Value::setText(const char* property, const char* text) {
  return set(property, Value(env_, Napi::String::New(env_, text)));
}

Value& Value::setBigint(const char* property, uint64_t number) {
  return set(property, Value(env_, Napi::BigInt::New(env_, number)));
}

Value& Value::setBytes(const char* property, const void* data, size_t length) {
  return set(property, copyOf(env_, data, length));
}

Value& Value::setFunction(const char* property, napi_callback function, void* data) {
  napi_value made = nullptr;
  expectType(napi_create_function(env_, property, NAPI_AUTO_LENGTH, function, data, &made), "a function");
  return set(property, Value(env_, made));
}

Value Value::operator()(std::initializer_list<Value> arguments) const {
  std::vector<napi_value> handles;
  for (const Value& argument : arguments) handles.push_back(argument.handle());
  napi_value result = nullptr;
  napi_call_function(env_, value_, value_, handles.size(), handles.data(), &result);
  return {env_, result};
}

void Value::push(Value element) {
  auto array = wrap(*this).As<Napi::Array>();
  array.Set(array.Length(), element.handle());
}

Call::Call(napi_env env, napi_callback_info info) : env_(env) {
  size_t count = kMaxArguments;
  napi_get_cb_info(env, info, &count, arguments_, nullptr, &data_);
}

Value Call::object() const { return {env_, Napi::Object::New(env_)}; }
Value Call::array() const { return {env_, Napi::Array::New(env_)}; }
Value Call::boolean(bool value) const { return {env_, Napi::Boolean::New(env_, value)}; }
Value Call::text(const char* value) const { return {env_, Napi::String::New(env_, value)}; }
Value Call::bytes(const void* data, size_t length) const { return copyOf(env_, data, length); }

Reference::Reference(Value value) : env_(value.env()) {
  expectType(napi_create_reference(env_, value.handle(), 1, &reference_), "an object");
}

Reference::~Reference() { napi_delete_reference(env_, reference_); }

Value Reference::value() const {
  napi_value result = nullptr;
  napi_get_reference_value(env_, reference_, &result);
  return {env_, result};
}

void throwCurrentException(napi_env env) noexcept {
  try {
    throw;
  } catch (const Napi::Error& failure) {
    napi_throw(env, failure.Value());
  } catch (const std::invalid_argument& failure) {
    napi_throw_range_error(env, nullptr, failure.what());
  } catch (const std::exception& failure) {
    napi_throw_error(env, nullptr, failure.what());
  }
}

}  // namespace wqekit::napi
