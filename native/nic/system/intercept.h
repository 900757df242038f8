// The C library's calls that reach the software NIC. Each returns false, or nothing, for a call that is not ours.
// Otherwise it leaves the call's result in its last argument, and sets errno as the real call would.
#pragma once

#include <dirent.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#pragma GCC visibility push(default)
namespace wqekit::nic::intercept {

// Calls that name a path, in paths.cpp. `folder` and `flags` are as for openat and fstatat.
bool Open(int folder, const char* path, int flags, int& result);
bool Stat(int folder, const char* path, int flags, struct stat* status);
bool Exists(int folder, const char* path);
bool ReadLink(int folder, const char* path, char* buffer, size_t room, ssize_t& result);
bool RealPath(const char* path, char* buffer, char*& result);
bool ChangeFolder(const char* path, int& result);

// A folder lists our files, and then any real ones.
bool OpenFolder(const char* path, DIR*& result);
bool ReadFolder(DIR* folder, dirent*& result);
void ForgetFolder(int descriptor);

// Calls on descriptors, in descriptors.cpp.
bool Ioctl(int descriptor, unsigned long request, void* argument, int& result);
bool Socket(int domain, int type, int protocol, int& result);
// Serves write and the send calls, which carry rdma_cm commands and netlink requests. For any other descriptor it
// costs one load, takes no lock, and is safe in a signal handler.
bool Write(int descriptor, const void* bytes, size_t count, ssize_t& result);
bool SendMessage(int descriptor, const msghdr* message, ssize_t& result);

// The whole of fstat. A command descriptor looks like a device node.
int Fstat(int descriptor, struct stat* status);

// Closes with `real_close`, and frees whatever that was the last reference to.
int Close(int descriptor, int (*real_close)(int));

// Whether a call to open has a third argument.
inline bool TakesMode(int flags) { return (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE; }

}  // namespace wqekit::nic::intercept
#pragma GCC visibility pop
