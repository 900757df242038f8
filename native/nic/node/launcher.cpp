// What `wqekit run` needs and Node lacks: shared memory, and knowing where a signal came from.
#include <signal.h>
#include <sys/prctl.h>

#include <atomic>
#include <cerrno>

#include "napi/exports.h"
#include "nic/tap/collector.h"

namespace wqekit::nic {
namespace {

using napi::Call;
using napi::Value;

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

Value ForwardSignalsTo(const Call& call) {
  child = static_cast<pid_t>(call[0].u32());
  struct sigaction action {};
  action.sa_sigaction = OnSignal;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  for (const int signal : kForwardedSignals) sigaction(signal, &action, nullptr);
  PassOnHeld();
  return {};
}

Value DieOf(const Call& call) {
  const auto number = static_cast<int>(call[0].u32());
  // Our core file would be of no use, and could replace the child's.
  prctl(PR_SET_DUMPABLE, 0);
  signal(number, SIG_DFL);
  raise(number);
  return {};
}

Value StartCollecting(const Call& call) { return call.number(tap::StartCollecting(call[0].string().c_str())); }

Value Collect(const Call& call) {
  const auto [buffer, room] = call[0].bytes();
  return call.number(static_cast<double>(tap::Collect(buffer, room)));
}

Value HasProcesses(const Call& call) { return call.boolean(tap::HasProcesses()); }

Value AwaitProcesses(const Call& call) {
  tap::AwaitProcesses(static_cast<int>(call[0].u32()));
  return {};
}

Value GiveVerdicts(const Call& call) { return call.boolean(tap::GiveVerdicts(call[0].u32())); }

Value CollectNothingNewer(const Call&) {
  tap::CollectNothingNewer();
  return {};
}

const napi::Exports<> exported{
    {"forwardSignalsTo", ForwardSignalsTo}, {"dieOf", DieOf},
    {"startCollecting", StartCollecting},   {"collect", Collect},
    {"hasProcesses", HasProcesses},         {"awaitProcesses", AwaitProcesses},
    {"giveVerdicts", GiveVerdicts},         {"collectNothingNewer", CollectNothingNewer},
};

}  // namespace
}  // namespace wqekit::nic
