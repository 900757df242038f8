// The device runs on the program's threads too, and needs its signals there.
#include <signal.h>

#include <initializer_list>

#include "nic/core/signals.h"
#include "nic/hooks/trap.h"
#include "nic/hooks/verbs.h"
#include "nic/preload/hook.h"

// ThreadSanitizer installs its handlers before it can run instrumented code. Nothing is trapped under it anyway.
#ifndef __SANITIZE_THREAD__

namespace {

using wqekit::nic::SwapProgramAction;

// A fault that is blocked kills the process. Worker threads often block every signal, and mean the others.
int ChangeMask(int (*real)(int, const sigset_t*, sigset_t*), int how, const sigset_t* wanted, sigset_t* previous) {
  if (wanted == nullptr || how == SIG_UNBLOCK) return real(how, wanted, previous);
  sigset_t mask = *wanted;
  for (const int signal : {SIGSEGV, SIGBUS, SIGTRAP}) sigdelset(&mask, signal);
  return real(how, &mask, previous);
}

sighandler_t SetHandler(sighandler_t (*real)(int, sighandler_t), int signal, sighandler_t handler, int flags) {
  struct sigaction action {};
  struct sigaction previous {};
  action.sa_handler = handler;
  action.sa_flags = flags;
  return SwapProgramAction(signal, &action, &previous) ? previous.sa_handler : real(signal, handler);
}

__attribute__((constructor)) void OfferTrap() { wqekit::nic::hooks::AllowTrapForSpeed(); }

}  // namespace

HOOK(int, sigaction, (int signal, const struct sigaction* action, struct sigaction* previous)) {
  return SwapProgramAction(signal, action, previous) ? 0 : REAL(sigaction)(signal, action, previous);
}

HOOK(sighandler_t, signal, (int number, sighandler_t handler)) { return SetHandler(REAL(signal), number, handler, 0); }

// What `signal` becomes in strict ISO C.
HOOK(sighandler_t, __sysv_signal, (int signal, sighandler_t handler)) {
  return SetHandler(REAL(__sysv_signal), signal, handler, SA_RESETHAND);
}

HOOK(int, pthread_sigmask, (int how, const sigset_t* mask, sigset_t* previous)) {
  return ChangeMask(REAL(pthread_sigmask), how, mask, previous);
}

HOOK(int, sigprocmask, (int how, const sigset_t* mask, sigset_t* previous)) {
  return ChangeMask(REAL(sigprocmask), how, mask, previous);
}

#endif

// MPI and others that poll memory yield when there are more processes than cores.
HOOK(int, sched_yield, ()) {
  wqekit::nic::hooks::RunForWaiter();
  return REAL(sched_yield)();
}
