// The C control interface for Node. src/verbs/software-nic.ts checks the arguments and words the errors.
#include <node_api.h>

#include <cstring>
#include <string>
#include <vector>

#include "nic/node/call.h"
#include "nic/node/launcher.h"
#include "nic/node/slots.h"
#include "nic/wqekit_nic.h"

namespace {

using wqekit::nic::Call;
using wqekit::nic::Method;

napi_value InstallHooks(napi_env env, napi_callback_info) {
  const char* problem = wqekit::nic::RewriteImportSlots();
  napi_value value = nullptr;
  if (problem != nullptr) napi_create_string_utf8(env, problem, NAPI_AUTO_LENGTH, &value);
  return value;
}

napi_value AddCard(napi_env env, napi_callback_info info) {
  const Call call(env, info);
  return call.Return(wqekit_nic_add_card(call.Text(0).c_str()));
}

napi_value Configure(napi_env env, napi_callback_info info) {
  const Call call(env, info);
  return call.Return(wqekit_nic_configure(call.Text(0).c_str(), call.Text(1).c_str()));
}

napi_value IsStepped(napi_env env, napi_callback_info info) { return Call(env, info).Return(wqekit_nic_is_stepped()); }

napi_value Step(napi_env env, napi_callback_info info) {
  const Call call(env, info);
  return call.Return(static_cast<double>(wqekit_nic_step(call.Number(0))));
}

napi_value CaptureFrames(napi_env env, napi_callback_info info) {
  wqekit_nic_capture_frames(Call(env, info).Number(0) != 0);
  return nullptr;
}

napi_value TakeFrame(napi_env env, napi_callback_info) {
  std::vector<uint8_t> frame;
  // Another thread may take the frame between the two calls.
  size_t bytes;
  while ((bytes = wqekit_nic_take_frame(frame.data(), frame.size())) > frame.size()) frame.resize(bytes);
  napi_value buffer = nullptr;
  void* data = nullptr;
  if (bytes == 0 || napi_create_arraybuffer(env, bytes, &data, &buffer) != napi_ok) return nullptr;
  std::memcpy(data, frame.data(), bytes);
  return buffer;
}

napi_value PresetQueuePair(napi_env env, napi_callback_info info) {
  const Call call(env, info);
  return call.Return(
      wqekit_nic_preset_queue_pair(call.Text(0).c_str(), call.Number(1), call.Number(2), call.Number(3)));
}

napi_value PresetCompletionQueue(napi_env env, napi_callback_info info) {
  const Call call(env, info);
  return call.Return(wqekit_nic_preset_completion_queue(call.Text(0).c_str(), call.Number(1), call.Number(2)));
}

}  // namespace

NAPI_MODULE_INIT() {
  const std::vector<napi_property_descriptor> methods = {
      Method("installHooks", InstallHooks),
      Method("addCard", AddCard),
      Method("configure", Configure),
      Method("isStepped", IsStepped),
      Method("step", Step),
      Method("captureFrames", CaptureFrames),
      Method("takeFrame", TakeFrame),
      Method("presetQueuePair", PresetQueuePair),
      Method("presetCompletionQueue", PresetCompletionQueue),
  };
  napi_define_properties(env, exports, methods.size(), methods.data());
  wqekit::nic::ExportLauncher(env, exports);
  return exports;
}
