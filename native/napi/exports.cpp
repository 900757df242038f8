#include "napi/exports.h"

#include <node_api.h>

namespace wqekit::napi {
namespace {

Value runEntry(const Call& call) { return static_cast<Exports<>::Entry*>(call.data())->function(call); }

}  // namespace

extern "C" NAPI_MODULE_EXPORT napi_value napi_register_module_v1(napi_env env, napi_value exports) {
  try {
    for (auto& entry : Exports<>::all()) Value(env, exports).setFunction(entry.name, callback<Call, runEntry>, &entry);
  } catch (...) {
    throwCurrentException(env);
  }
  return exports;
}

}  // namespace wqekit::napi
