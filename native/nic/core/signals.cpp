#include "nic/core/signals.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <iterator>

namespace wqekit::nic {
namespace {

struct Chain {
  std::atomic<SignalHandler> handlers[3];
  struct sigaction program;
};

Chain chains[NSIG];

// The hook on sigaction must let this thread's call through.
__attribute__((tls_model("initial-exec"))) thread_local bool gives_signal_back = false;

void PassOn(int signal, siginfo_t* info, void* context) {
  struct sigaction& kept = chains[signal].program;
  const struct sigaction program = kept;
  if (program.sa_handler == SIG_DFL || program.sa_handler == SIG_IGN) {
    const bool sent_by_program = info->si_code <= 0;
    if (sent_by_program && program.sa_handler == SIG_IGN) return;
    // A real fault comes again on return, with its own address in the core file.
    gives_signal_back = true;
    ::signal(signal, SIG_DFL);
    if (sent_by_program || signal == SIGTRAP) raise(signal);
    return;
  }
  if (program.sa_flags & SA_RESETHAND) kept.sa_handler = SIG_DFL;
  pthread_sigmask(SIG_BLOCK, &program.sa_mask, nullptr);
  if (program.sa_flags & SA_SIGINFO) {
    program.sa_sigaction(signal, info, context);
  } else {
    program.sa_handler(signal);
  }
}

void OnSignal(int signal, siginfo_t* info, void* context) {
  // A handler that chains to us may have no details to pass.
  const bool is_from_kernel = info != nullptr && context != nullptr && info->si_code > 0;
  for (size_t position = std::size(chains[signal].handlers); position-- != 0;) {
    const SignalHandler handler = chains[signal].handlers[position];
    if (is_from_kernel && handler != nullptr && handler(*info, *static_cast<ucontext_t*>(context))) return;
  }
  siginfo_t no_details{};
  PassOn(signal, info != nullptr ? info : &no_details, context);
}

}  // namespace

void AddSignalHandler(int signal, SignalHandler handler) {
  Chain& chain = chains[signal];
  if (chain.handlers[0] != nullptr) {
    const auto is_place = [handler](SignalHandler present) { return present == nullptr || present == handler; };
    *std::find_if(std::begin(chain.handlers), std::end(chain.handlers), is_place) = handler;
    return;
  }
  struct sigaction action {};
  action.sa_sigaction = OnSignal;
  // SA_NODEFER leaves the signal mask alone, so that no system call is needed to save and restore it.
  action.sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK;
  sigaction(signal, &action, &chain.program);
  chain.handlers[0] = handler;
}

bool SwapProgramAction(int signal, const struct sigaction* action, struct sigaction* previous) {
  if (signal <= 0 || signal >= NSIG || chains[signal].handlers[0] == nullptr || gives_signal_back) return false;
  const struct sigaction old = chains[signal].program;
  if (action != nullptr) chains[signal].program = *action;
  if (previous != nullptr) *previous = old;
  return true;
}

}  // namespace wqekit::nic
