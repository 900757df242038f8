// What `wqekit run` needs and Node lacks: shared memory, and knowing where a signal came from.
#include "nic/node/launcher.h"

#include <signal.h>
#include <sys/prctl.h>

#include <atomic>
#include <cerrno>
#include <iterator>

#include "nic/node/call.h"
#include "nic/tap/collector.h"

namespace wqekit::nic {
namespace {

constexpr int kForwardedSignals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};

std::atomic<pid_t> child{0};
// A bit for each signal that came while there was no child.
std::atomic<uint32_t> held{0};

void PassOnHeld() {
  const pid_t target = child;
  const uint32_t signals = target == 0 ? 0 : held.exchange(0);
  for (const int signal : kForwardedSignals) {
    if (signals & 1u << signal) kill(target, signal);
  }
}

void OnSignal(int signal, siginfo_t* info, void*) {
  // A terminal's Ctrl-C and Ctrl-\ go to the whole foreground group, so the child has its own.
  if (child != 0 && info->si_code == SI_KERNEL && (signal == SIGINT || signal == SIGQUIT)) return;
  const int saved = errno;
  held |= 1u << signal;
  PassOnHeld();
  errno = saved;
}

napi_value ForwardSignalsTo(napi_env env, napi_callback_info info) {
  child = static_cast<pid_t>(Call(env, info).Number(0));
  struct sigaction action {};
  action.sa_sigaction = OnSignal;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  for (const int signal : kForwardedSignals) sigaction(signal, &action, nullptr);
  PassOnHeld();
  return nullptr;
}

napi_value DieOf(napi_env env, napi_callback_info info) {
  const auto number = static_cast<int>(Call(env, info).Number(0));
  // Our core file would be of no use, and could replace the child's.
  prctl(PR_SET_DUMPABLE, 0);
  signal(number, SIG_DFL);
  raise(number);
  return nullptr;
}

napi_value StartCollecting(napi_env env, napi_callback_info info) {
  const Call call(env, info);
  return call.Return(tap::StartCollecting(call.Text(0).c_str()));
}

napi_value Collect(napi_env env, napi_callback_info info) {
  const Call call(env, info);
  const auto [buffer, room] = call.Bytes(0);
  return call.Return(static_cast<double>(tap::Collect(buffer, room)));
}

napi_value CollectNothingNewer(napi_env, napi_callback_info) {
  tap::CollectNothingNewer();
  return nullptr;
}

}  // namespace

void ExportLauncher(napi_env env, napi_value exports) {
  const napi_property_descriptor methods[] = {
      Method("forwardSignalsTo", ForwardSignalsTo),       Method("dieOf", DieOf),
      Method("startCollecting", StartCollecting),         Method("collect", Collect),
      Method("collectNothingNewer", CollectNothingNewer),
  };
  napi_define_properties(env, exports, std::size(methods), methods);
}

}  // namespace wqekit::nic
