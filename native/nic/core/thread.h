#pragma once

#include <pthread.h>
#include <signal.h>

namespace wqekit::nic {

// Starts a thread that is never joined. Returns 0 or an errno.
inline int StartThread(void* (*main)(void*), void* argument) {
  // The program's signals are not for this thread, but the guard needs the faults.
  sigset_t blocked;
  sigset_t previous;
  sigfillset(&blocked);
  sigdelset(&blocked, SIGSEGV);
  sigdelset(&blocked, SIGBUS);
  pthread_sigmask(SIG_SETMASK, &blocked, &previous);
  pthread_t thread;
  const int error = pthread_create(&thread, nullptr, main, argument);
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  return error == 0 ? pthread_detach(thread) : error;
}

}  // namespace wqekit::nic
