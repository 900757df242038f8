// The C library's calls on paths and folders, under LD_PRELOAD. Whatever is not ours goes on to the real ones.

// Fortified and large-file builds rename or inline the very functions that this file defines.
#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS

#include <sys/sysmacros.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "nic/preload/hook.h"
#include "nic/system/intercept.h"

namespace intercept = wqekit::nic::intercept;

#define OPEN_HOOK(name, folder, parameters, ...)                                                  \
  HOOK(int, name, parameters) {                                                                   \
    va_list rest;                                                                                 \
    va_start(rest, flags);                                                                        \
    const mode_t mode = intercept::TakesMode(flags) ? va_arg(rest, mode_t) : 0;                   \
    va_end(rest);                                                                                 \
    int result;                                                                                   \
    return intercept::Open(folder, path, flags, result) ? result : REAL(name)(__VA_ARGS__, mode); \
  }

OPEN_HOOK(open, AT_FDCWD, (const char* path, int flags, ...), path, flags)
OPEN_HOOK(open64, AT_FDCWD, (const char* path, int flags, ...), path, flags)
OPEN_HOOK(openat, folder, (int folder, const char* path, int flags, ...), folder, path, flags)
OPEN_HOOK(openat64, folder, (int folder, const char* path, int flags, ...), folder, path, flags)

// What a fortified build calls when it cannot see the flags.
HOOK(int, __open_2, (const char* path, int flags)) { return Hook_open(path, flags, 0); }
HOOK(int, __open64_2, (const char* path, int flags)) { return Hook_open64(path, flags, 0); }

namespace {

// The C library's fopen and scandir open files by calls of its own, which no hook sees.
FILE* OpenStream(const char* path, const char* mode, FILE* (*real)(const char*, const char*)) {
  int opened;
  if (!intercept::Open(AT_FDCWD, path, O_CLOEXEC | (mode[0] == 'r' ? O_RDONLY : O_WRONLY), opened)) {
    return real(path, mode);
  }
  return opened < 0 ? nullptr : fdopen(opened, mode);
}

using Filter = int (*)(const dirent*);
using Order = int (*)(const dirent**, const dirent**);

int Scan(const char* path, dirent*** list, Filter filter, Order order,
         int (*real)(const char*, dirent***, Filter, Order)) {
  DIR* folder;
  if (!intercept::OpenFolder(path, folder)) return real(path, list, filter, order);
  if (folder == nullptr) return -1;
  std::vector<dirent> entries;
  while (const dirent* entry = readdir(folder)) {
    if (filter == nullptr || filter(entry)) std::memcpy(&entries.emplace_back(), entry, entry->d_reclen);
  }
  closedir(folder);
  *list = static_cast<dirent**>(std::calloc(entries.size() + 1, sizeof(dirent*)));
  for (size_t index = 0; index < entries.size(); ++index) {
    (*list)[index] = static_cast<dirent*>(std::malloc(sizeof(dirent)));
    *(*list)[index] = entries[index];
  }
  const auto is_before = [order](const dirent* one, const dirent* other) { return order(&one, &other) < 0; };
  if (order != nullptr) std::stable_sort(*list, *list + entries.size(), is_before);
  return static_cast<int>(entries.size());
}

}  // namespace

HOOK(FILE*, fopen, (const char* path, const char* mode)) { return OpenStream(path, mode, REAL(fopen)); }
HOOK(FILE*, fopen64, (const char* path, const char* mode)) { return OpenStream(path, mode, REAL(fopen64)); }

HOOK(int, scandir, (const char* path, dirent*** list, Filter filter, Order order)) {
  return Scan(path, list, filter, order, REAL(scandir));
}
HOOK(int, scandir64, (const char* path, dirent*** list, Filter filter, Order order)) {
  return Scan(path, list, filter, order, REAL(scandir64));
}

// Through fstatat, because glibc before 2.33 exports no stat and later ones keep __xstat only for old programs.
#define STAT_HOOK(name, flags, parameters)                                                              \
  HOOK(int, name, parameters) {                                                                         \
    return intercept::Stat(AT_FDCWD, path, flags, status) ? 0 : fstatat(AT_FDCWD, path, status, flags); \
  }

STAT_HOOK(stat, 0, (const char* path, struct stat* status))
STAT_HOOK(stat64, 0, (const char* path, struct stat* status))
STAT_HOOK(__xstat, 0, (int, const char* path, struct stat* status))
STAT_HOOK(__xstat64, 0, (int, const char* path, struct stat* status))
STAT_HOOK(lstat, AT_SYMLINK_NOFOLLOW, (const char* path, struct stat* status))
STAT_HOOK(lstat64, AT_SYMLINK_NOFOLLOW, (const char* path, struct stat* status))
STAT_HOOK(__lxstat, AT_SYMLINK_NOFOLLOW, (int, const char* path, struct stat* status))
STAT_HOOK(__lxstat64, AT_SYMLINK_NOFOLLOW, (int, const char* path, struct stat* status))

HOOK(int, statx, (int folder, const char* path, int flags, unsigned mask, struct statx* extended)) {
  struct stat status;
  if (!intercept::Stat(folder, path, flags, &status)) return REAL(statx)(folder, path, flags, mask, extended);
  *extended = {};
  extended->stx_mask = STATX_BASIC_STATS;
  extended->stx_nlink = status.st_nlink;
  extended->stx_mode = status.st_mode;
  extended->stx_ino = status.st_ino;
  extended->stx_size = status.st_size;
  extended->stx_rdev_major = major(status.st_rdev);
  extended->stx_rdev_minor = minor(status.st_rdev);
  return 0;
}

HOOK(int, access, (const char* path, int mode)) {
  return intercept::Exists(AT_FDCWD, path) ? 0 : REAL(access)(path, mode);
}

HOOK(int, faccessat, (int folder, const char* path, int mode, int flags)) {
  return intercept::Exists(folder, path) ? 0 : REAL(faccessat)(folder, path, mode, flags);
}

// `ls -l` complains of a file whose extended attributes it cannot ask for.
#define ATTRIBUTE_HOOK(name)                                                           \
  HOOK(ssize_t, name, (const char* path, const char* key, void* value, size_t room)) { \
    if (!intercept::Exists(AT_FDCWD, path)) return REAL(name)(path, key, value, room); \
    errno = ENODATA;                                                                   \
    return -1;                                                                         \
  }

ATTRIBUTE_HOOK(getxattr)
ATTRIBUTE_HOOK(lgetxattr)

HOOK(ssize_t, readlink, (const char* path, char* buffer, size_t room)) {
  ssize_t result;
  return intercept::ReadLink(AT_FDCWD, path, buffer, room, result) ? result : REAL(readlink)(path, buffer, room);
}

HOOK(ssize_t, readlinkat, (int folder, const char* path, char* buffer, size_t room)) {
  ssize_t result;
  if (intercept::ReadLink(folder, path, buffer, room, result)) return result;
  return REAL(readlinkat)(folder, path, buffer, room);
}

HOOK(int, chdir, (const char* path)) {
  int result;
  return intercept::ChangeFolder(path, result) ? result : REAL(chdir)(path);
}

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
  if (folder != nullptr) intercept::ForgetFolder(dirfd(folder));
  return REAL(closedir)(folder);
}
