// The C control interface for Node. src/verbs/software-nic.ts checks the arguments and words the errors.
#include <string>
#include <vector>

#include "napi/exports.h"
#include "nic/hooks/verbs.h"
#include "nic/node/slots.h"
#include "nic/wqekit_nic.h"

namespace {

using wqekit::napi::Call;
using wqekit::napi::Value;

Value InstallHooks(const Call& call) {
  const char* problem = wqekit::nic::RewriteImportSlots();
  return problem != nullptr ? call.text(problem) : Value();
}

Value AddCard(const Call& call) { return call.number(wqekit_nic_add_card(call[0].string().c_str())); }

Value Configure(const Call& call) {
  return call.number(wqekit_nic_configure(call[0].string().c_str(), call[1].string().c_str()));
}

Value IsStepped(const Call& call) { return call.number(wqekit_nic_is_stepped()); }

Value Step(const Call& call) { return call.number(static_cast<double>(wqekit_nic_step(call[0].u32()))); }

Value RunForWaiter(const Call& call) { return call.boolean(wqekit::nic::hooks::RunForWaiter()); }

Value ReadLiberties(const Call& call) {
  std::string text(wqekit_nic_read_journal(nullptr, 0), '\n');
  wqekit_nic_read_journal(text.data(), text.size());
  return call.text(text.c_str());
}

Value CaptureFrames(const Call& call) {
  wqekit_nic_capture_frames(call[0].u32() != 0);
  return {};
}

Value TakeFrame(const Call& call) {
  std::vector<uint8_t> frame;
  // Another thread may take the frame between the two calls.
  size_t bytes;
  while ((bytes = wqekit_nic_take_frame(frame.data(), frame.size())) > frame.size()) frame.resize(bytes);
  return bytes > 0 ? call.bytes(frame.data(), bytes) : Value();
}

Value MetUnmodelledWqe(const Call& call) {
  return call.number(wqekit_nic_met_unmodelled_wqe(call[0].string().c_str(), call[1].u32()));
}

Value PresetQueuePair(const Call& call) {
  return call.number(
      wqekit_nic_preset_queue_pair(call[0].string().c_str(), call[1].u32(), call[2].u32(), call[3].u32()));
}

Value PresetCompletionQueue(const Call& call) {
  return call.number(wqekit_nic_preset_completion_queue(call[0].string().c_str(), call[1].u32(), call[2].u32()));
}

const wqekit::napi::Exports<> exported{
    {"installHooks", InstallHooks},
    {"addCard", AddCard},
    {"configure", Configure},
    {"isStepped", IsStepped},
    {"step", Step},
    {"runForWaiter", RunForWaiter},
    {"readLiberties", ReadLiberties},
    {"captureFrames", CaptureFrames},
    {"takeFrame", TakeFrame},
    {"metUnmodelledWqe", MetUnmodelledWqe},
    {"presetQueuePair", PresetQueuePair},
    {"presetCompletionQueue", PresetCompletionQueue},
};

}  // namespace
