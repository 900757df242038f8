#include "addon/binding.h"

#include <node_api.h>

#include <cstring>
#include <deque>

namespace wqekit::addon {
namespace {

struct Module {
  ThreadState state;
  std::deque<Call::Target> targets;
};

void throwAs(const Call& call, const char* kind, const std::string& text, const char* verb = "", int error = 0) {
  const Value made =
      call.state().makeError->value()({call.text(kind), call.text(text.c_str()), call.text(verb), call.number(error)});
  napi_throw(call.env(), made.handle());
}

Value run(const Call& call) {
  try {
    errno = 0;
    return call.target().function(call);
  } catch (const VerbError& failure) {
    throwAs(call, "verb", std::strerror(failure.error) + failure.remark, failure.verb, failure.error);
  } catch (const UsageError& failure) {
    throwAs(call, "usage", failure.message);
  } catch (const QueueFullError& failure) {
    throwAs(call, "full", failure.message);
  }
  return {};
}

// Each call gives a module of its own. A test runner may load the TypeScript, and so make a sandbox, several times
// in one thread, while Node loads the addon only once.
Value instantiate(const napi::Call& call) {
  auto* module = new Module();
  napi_add_env_cleanup_hook(
      call.env(), [](void* owned) { delete static_cast<Module*>(owned); }, module);
  module->state.makeError = std::make_unique<Reference>(call[0]["makeError"]);
  module->state.onReadable = std::make_unique<Reference>(call[0]["onReadable"]);
  module->state.sandbox = std::make_unique<SandboxMemory>(call[0]["sandboxBytes"]);
  Value functions = call.object();
  for (const Exports::Entry& entry : Exports::all()) {
    Call::Target& target = module->targets.emplace_back(Call::Target{entry.function, &module->state});
    functions.setFunction(entry.name, napi::callback<Call, run>, &target);
  }
  return functions;
}

const napi::Exports<> exported{{"instantiate", instantiate}};

}  // namespace

SandboxMemory::SandboxMemory(Value viewFunction) : viewFunction_(viewFunction) { followGrowth(0); }

void SandboxMemory::followGrowth(size_t needed) {
  const Value view = viewFunction_.value()({});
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

}  // namespace wqekit::addon
