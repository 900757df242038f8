// Takes the place of the C library's functions under LD_PRELOAD. Whatever is not ours goes on to the real ones.

// Fortified and large-file builds rename or inline the very functions that this file defines.
#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS

#include <climits>
#include <cstdarg>
#include <cstdlib>

#include "nic/preload/hook.h"
#include "nic/system/intercept.h"

namespace intercept = wqekit::nic::intercept;

#define OPEN_HOOK(name, folder, parameters, ...)                                           \
  HOOK(int, name, parameters) {                                                            \
    va_list rest;                                                                          \
    va_start(rest, flags);                                                                 \
    const mode_t mode = intercept::TakesMode(flags) ? va_arg(rest, mode_t) : 0;            \
    va_end(rest);                                                                          \
    int result;                                                                            \
    return intercept::Open(folder, path, result) ? result : REAL(name)(__VA_ARGS__, mode); \
  }

OPEN_HOOK(open, AT_FDCWD, (const char* path, int flags, ...), path, flags)
OPEN_HOOK(open64, AT_FDCWD, (const char* path, int flags, ...), path, flags)
OPEN_HOOK(openat, folder, (int folder, const char* path, int flags, ...), folder, path, flags)
OPEN_HOOK(openat64, folder, (int folder, const char* path, int flags, ...), folder, path, flags)

namespace {

// Through fstatat, because glibc before 2.33 exports no stat and later ones keep __xstat only for old programs.
int Stat(const char* path, struct stat* status) {
  return intercept::Stat(path, status) ? 0 : fstatat(AT_FDCWD, path, status, 0);
}

}  // namespace

HOOK(int, stat, (const char* path, struct stat* status)) { return Stat(path, status); }
HOOK(int, stat64, (const char* path, struct stat* status)) { return Stat(path, status); }
HOOK(int, __xstat, (int, const char* path, struct stat* status)) { return Stat(path, status); }
HOOK(int, __xstat64, (int, const char* path, struct stat* status)) { return Stat(path, status); }

HOOK(int, fstat, (int descriptor, struct stat* status)) { return intercept::Fstat(descriptor, status); }
HOOK(int, fstat64, (int descriptor, struct stat* status)) { return intercept::Fstat(descriptor, status); }
HOOK(int, __fxstat, (int, int descriptor, struct stat* status)) { return intercept::Fstat(descriptor, status); }
HOOK(int, __fxstat64, (int, int descriptor, struct stat* status)) { return intercept::Fstat(descriptor, status); }

HOOK(int, access, (const char* path, int mode)) { return intercept::Access(path) ? 0 : REAL(access)(path, mode); }

HOOK(char*, realpath, (const char* path, char* buffer)) {
  char* result;
  if (intercept::RealPath(path, buffer, result)) return result;
  // dlsym may find the oldest version, which does not allocate.
  return buffer == nullptr ? canonicalize_file_name(path) : REAL(realpath)(path, buffer);
}

HOOK(char*, __realpath_chk, (const char* path, char* buffer, size_t room)) {
  char* result;
  return room >= PATH_MAX && intercept::RealPath(path, buffer, result) ? result
                                                                       : REAL(__realpath_chk)(path, buffer, room);
}

HOOK(DIR*, opendir, (const char* path)) {
  DIR* result;
  return intercept::OpenFolder(path, result) ? result : REAL(opendir)(path);
}

HOOK(dirent*, readdir, (DIR * folder)) {
  dirent* result;
  return intercept::ReadFolder(folder, result) ? result : REAL(readdir)(folder);
}

HOOK(dirent*, readdir64, (DIR * folder)) {
  dirent* result;
  return intercept::ReadFolder(folder, result) ? result : REAL(readdir64)(folder);
}

HOOK(int, closedir, (DIR * folder)) {
  intercept::ForgetFolder(folder);
  return REAL(closedir)(folder);
}

HOOK(int, socket, (int domain, int type, int protocol)) {
  return intercept::RefusesSocket(domain, protocol) ? -1 : REAL(socket)(domain, type, protocol);
}

HOOK(int, ioctl, (int descriptor, unsigned long request, ...)) {
  va_list rest;
  va_start(rest, request);
  void* argument = va_arg(rest, void*);
  va_end(rest);
  int result;
  return intercept::Ioctl(descriptor, request, argument, result) ? result : REAL(ioctl)(descriptor, request, argument);
}
