#pragma once

#include <node_api.h>

namespace wqekit::nic {

// Adds the calls that src/run/native.ts describes.
void ExportLauncher(napi_env env, napi_value exports);

}  // namespace wqekit::nic
