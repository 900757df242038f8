#include "addon/binding.h"

#include <napi.h>

#include <cstring>

namespace wqekit::addon {
namespace {

std::vector<Exports::Entry>& allExports() {
  static auto* entries = new std::vector<Exports::Entry>();
  return *entries;
}

struct BoundFunction {
  Value (*function)(const Call&);
  ThreadState* state;
};

struct Module {
  ThreadState state;
  std::vector<BoundFunction> functions;
};

Napi::Value wrap(Value value) { return {value.env(), value.handle()}; }

// Out of line, or every reader of an argument would set up the frame that this needs.
[[noreturn, gnu::noinline]] void refuseType(const char* expected) {
  throw UsageError{std::string("the addon expected ") + expected};
}

void expectType(napi_status status, const char* expected) {
  if (status != napi_ok) refuseType(expected);
}

// Uses the C calls, which do not throw: a worker that is being terminated can run no JavaScript.
void throwToJavaScript(napi_env env, ThreadState& state, const char* kind, const char* text, const char* verb = "",
                       int error = 0) {
  if (!state.makeError) {
    napi_throw_error(env, nullptr, text);
    return;
  }
  napi_value arguments[4] = {};
  napi_create_string_utf8(env, kind, NAPI_AUTO_LENGTH, &arguments[0]);
  napi_create_string_utf8(env, text, NAPI_AUTO_LENGTH, &arguments[1]);
  napi_create_string_utf8(env, verb, NAPI_AUTO_LENGTH, &arguments[2]);
  napi_create_int32(env, error, &arguments[3]);
  napi_value makeError = state.makeError->value().handle();
  napi_value made = nullptr;
  if (napi_call_function(env, makeError, makeError, 4, arguments, &made) == napi_ok) napi_throw(env, made);
}

napi_value dispatch(napi_env env, napi_callback_info info) {
  napi_value arguments[Call::kMaxArguments];
  size_t count = Call::kMaxArguments;
  void* data = nullptr;
  napi_get_cb_info(env, info, &count, arguments, nullptr, &data);
  const auto& bound = *static_cast<BoundFunction*>(data);
  try {
    errno = 0;
    return bound.function(Call(env, arguments, *bound.state)).handle();
  } catch (const VerbError& failure) {
    const std::string reason = std::strerror(failure.error) + failure.remark;
    throwToJavaScript(env, *bound.state, "verb", reason.c_str(), failure.verb, failure.error);
  } catch (const UsageError& failure) {
    throwToJavaScript(env, *bound.state, "usage", failure.message.c_str());
  } catch (const QueueFullError& failure) {
    throwToJavaScript(env, *bound.state, "full", failure.message.c_str());
  } catch (const Napi::Error& failure) {
    napi_throw(env, failure.Value());
  } catch (const std::exception& failure) {
    napi_throw_error(env, nullptr, failure.what());
  }
  return nullptr;
}

Value initialize(const Call& call) {
  ThreadState& state = call.state();
  if (state.sandbox) throw UsageError{"the addon is already initialised"};
  state.makeError = std::make_unique<Reference>(call[0]["makeError"]);
  state.onReadable = std::make_unique<Reference>(call[0]["onReadable"]);
  state.sandbox = std::make_unique<SandboxMemory>(call[0]["sandboxBytes"]);
  return {};
}

// Each call gives a module of its own. A test runner may load the TypeScript, and so make a sandbox, several times
// in one thread, while Node loads the addon only once.
Napi::Value instantiate(const Napi::CallbackInfo& info) {
  Napi::Env env = info.Env();
  auto* module = new Module();
  napi_add_env_cleanup_hook(
      env, [](void* owned) { delete static_cast<Module*>(owned); }, module);
  module->functions.reserve(allExports().size());
  Napi::Object functions = Napi::Object::New(env);
  for (const Exports::Entry& entry : allExports()) {
    BoundFunction& bound = module->functions.emplace_back(BoundFunction{entry.function, &module->state});
    napi_value function = nullptr;
    napi_create_function(env, entry.name, NAPI_AUTO_LENGTH, dispatch, &bound, &function);
    functions.Set(entry.name, function);
  }
  return functions;
}

Napi::Object loadModule(Napi::Env env, Napi::Object exports) {
  exports.Set("instantiate", Napi::Function::New<instantiate>(env));
  return exports;
}

const Exports exported{{"initialize", initialize}};

}  // namespace

Exports::Exports(std::initializer_list<Entry> entries) {
  allExports().insert(allExports().end(), entries.begin(), entries.end());
}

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
  if (type != napi_uint8_array) throw UsageError{"the addon expected a Uint8Array"};
  return {static_cast<uint8_t*>(data), length};
}

Bytes Value::sharedBytes() const {
  const Bytes result = bytes();
  napi_value buffer = nullptr;
  napi_get_typedarray_info(env_, value_, nullptr, nullptr, nullptr, &buffer, nullptr);
  if (Napi::Value(env_, buffer).IsArrayBuffer()) throw UsageError{"the memory must be in a SharedArrayBuffer"};
  return result;
}

Value Value::operator[](const char* property) const { return {env_, wrap(*this).As<Napi::Object>().Get(property)}; }

Value& Value::set(const char* property, Value value) {
  wrap(*this).As<Napi::Object>().Set(property, value.handle());
  return *this;
}

Value& Value::set(const char* property, double number) {
  return set(property, Value(env_, Napi::Number::New(env_, number)));
}

Value& Value::setText(const char* property, const char* text) {
  return set(property, Value(env_, Napi::String::New(env_, text)));
}

Value& Value::setBigint(const char* property, uint64_t number) {
  return set(property, Value(env_, Napi::BigInt::New(env_, number)));
}

Value& Value::setBytes(const char* property, const void* data, size_t length) {
  Napi::Uint8Array copy = Napi::Uint8Array::New(env_, length);
  if (length > 0) std::memcpy(copy.Data(), data, length);
  return set(property, Value(env_, copy));
}

void Value::push(Value element) {
  auto array = wrap(*this).As<Napi::Array>();
  array.Set(array.Length(), element.handle());
}

Value Call::object() const { return {env_, Napi::Object::New(env_)}; }
Value Call::array() const { return {env_, Napi::Array::New(env_)}; }
Value Call::number(double value) const { return {env_, Napi::Number::New(env_, value)}; }
Value Call::boolean(bool value) const { return {env_, Napi::Boolean::New(env_, value)}; }
Value Call::text(const char* value) const { return {env_, Napi::String::New(env_, value)}; }

Reference::Reference(Value value) : env_(value.env()) {
  expectType(napi_create_reference(env_, value.handle(), 1, &reference_), "an object");
}

Reference::~Reference() { napi_delete_reference(env_, reference_); }

Value Reference::value() const {
  napi_value result = nullptr;
  napi_get_reference_value(env_, reference_, &result);
  return {env_, result};
}

SandboxMemory::SandboxMemory(Value viewFunction) : viewFunction_(viewFunction) { followGrowth(0); }

void SandboxMemory::followGrowth(size_t needed) {
  const Value function = viewFunction_.value();
  napi_value returned = nullptr;
  expectType(napi_call_function(function.env(), function.handle(), function.handle(), 0, nullptr, &returned),
             "a view of the sandbox's memory");
  const Value view(function.env(), returned);
  bytes_ = view.sharedBytes();
  view_ = std::make_unique<Reference>(view);
  if (needed > bytes_.length) throw UsageError{"the range lies outside the sandbox's memory"};
}

bool SandboxMemory::overlaps(Bytes other) {
  followGrowth(0);
  const auto start = reinterpret_cast<uintptr_t>(bytes_.data);
  const auto otherStart = reinterpret_cast<uintptr_t>(other.data);
  return otherStart < start + bytes_.length && start < otherStart + other.length;
}

void notifyReadable(napi_env env, ThreadState& state, uint32_t handle) {
  Napi::HandleScope scope(env);
  napi_value receiver = nullptr;
  napi_value argument = nullptr;
  napi_get_global(env, &receiver);
  napi_create_uint32(env, handle, &argument);
  napi_make_callback(env, nullptr, receiver, state.onReadable->value().handle(), 1, &argument, nullptr);
}

}  // namespace wqekit::addon

using wqekit::addon::loadModule;
NODE_API_MODULE(wqekit, loadModule)
