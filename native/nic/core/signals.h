// The device needs SIGSEGV, SIGBUS and SIGTRAP for itself, and the program must not notice. So our handler stands in
// front of the program's, whichever was installed first.
#pragma once

#include <signal.h>

namespace wqekit::nic {

// Returns false for a signal that is not its own, which goes on to the next handler and at last to the program's.
using SignalHandler = bool (*)(siginfo_t& info, ucontext_t& context);

// The newest of up to three is asked first. Adding a handler again does nothing. Call it under the device lock.
void AddSignalHandler(int signal, SignalHandler handler);

#pragma GCC visibility push(default)
// What sigaction does, for a signal that we handle: the program's action is kept behind ours. False for the others.
bool SwapProgramAction(int signal, const struct sigaction* action, struct sigaction* previous);
#pragma GCC visibility pop

}  // namespace wqekit::nic
