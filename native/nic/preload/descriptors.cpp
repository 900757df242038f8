// The C library's calls on descriptors, under LD_PRELOAD. Whatever is not ours goes on to the real ones.

// Fortified and large-file builds rename or inline the very functions that this file defines.
#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS

#include <cerrno>
#include <cstdarg>

#include "nic/preload/hook.h"
#include "nic/system/intercept.h"

namespace intercept = wqekit::nic::intercept;

HOOK(int, fstat, (int descriptor, struct stat* status)) { return intercept::Fstat(descriptor, status); }
HOOK(int, fstat64, (int descriptor, struct stat* status)) { return intercept::Fstat(descriptor, status); }
HOOK(int, __fxstat, (int, int descriptor, struct stat* status)) { return intercept::Fstat(descriptor, status); }
HOOK(int, __fxstat64, (int, int descriptor, struct stat* status)) { return intercept::Fstat(descriptor, status); }

HOOK(int, ioctl, (int descriptor, unsigned long request, ...)) {
  va_list rest;
  va_start(rest, request);
  void* argument = va_arg(rest, void*);
  va_end(rest);
  int result;
  return intercept::Ioctl(descriptor, request, argument, result) ? result : REAL(ioctl)(descriptor, request, argument);
}

HOOK(int, socket, (int domain, int type, int protocol)) {
  int result;
  return intercept::Socket(domain, type, protocol, result) ? result : REAL(socket)(domain, type, protocol);
}

HOOK(ssize_t, write, (int descriptor, const void* bytes, size_t count)) {
  ssize_t result;
  return intercept::Write(descriptor, bytes, count, result) ? result : REAL(write)(descriptor, bytes, count);
}

HOOK(ssize_t, send, (int socket, const void* bytes, size_t count, int flags)) {
  ssize_t result;
  return intercept::Write(socket, bytes, count, result) ? result : REAL(send)(socket, bytes, count, flags);
}

HOOK(ssize_t, sendto, (int socket, const void* bytes, size_t count, int flags, const sockaddr* to, socklen_t length)) {
  ssize_t result;
  if (intercept::Write(socket, bytes, count, result)) return result;
  return REAL(sendto)(socket, bytes, count, flags, to, length);
}

HOOK(ssize_t, sendmsg, (int socket, const msghdr* message, int flags)) {
  ssize_t result;
  return intercept::SendMessage(socket, message, result) ? result : REAL(sendmsg)(socket, message, flags);
}

// A program's first write may be in a signal handler, where looking up the real one is not safe.
__attribute__((constructor)) static void FindRealWrite() {
  const int callers_errno = errno;
  Hook_write(-1, "", 0);
  errno = callers_errno;
}
