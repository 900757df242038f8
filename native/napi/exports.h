#pragma once

#include <vector>

#include "napi/value.h"

namespace wqekit::napi {

// A file adds its functions to its module with one static object of this type. Those that take a plain Call become
// the module's exports.
template <typename CallType = Call>
struct Exports {
  struct Entry {
    const char* name;
    Value (*function)(const CallType&);
  };

  Exports(std::initializer_list<Entry> entries) { all().insert(all().end(), entries); }

  // Never destroyed, as a worker may still call in while the process exits.
  static std::vector<Entry>& all() {
    static auto* entries = new std::vector<Entry>();
    return *entries;
  }
};

// The form in which Node-API calls `function`. No C++ exception may reach Node.
template <typename CallType, Value (*function)(const CallType&)>
napi_value callback(napi_env env, napi_callback_info info) {
  try {
    return function(CallType(env, info)).handle();
  } catch (...) {
    throwCurrentException(env);
    return nullptr;
  }
}

}  // namespace wqekit::napi
