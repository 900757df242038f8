// The C library's calls that reach the software NIC. Each returns false, or nothing, for a call that is not ours.
// Otherwise it leaves the call's result in its last argument, and sets errno as the real call would.
#pragma once

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#pragma GCC visibility push(default)
namespace wqekit::nic::intercept {

bool Open(int folder, const char* path, int& result);
bool Stat(const char* path, struct stat* status);
bool Access(const char* path);
bool RealPath(const char* path, char* buffer, char*& result);
bool Ioctl(int descriptor, unsigned long request, void* argument, int& result);

// An RDMA netlink socket is refused, since libibverbs looks in sysfs only without one.
bool RefusesSocket(int domain, int protocol);

// The whole of fstat. A command descriptor looks like a device node.
int Fstat(int descriptor, struct stat* status);

// Closes with `real_close`, and frees whatever that was the last reference to.
int Close(int descriptor, int (*real_close)(int));

// The folder of verbs devices lists ours, and then any real ones.
bool OpenFolder(const char* path, DIR*& result);
bool ReadFolder(DIR* folder, dirent*& result);
void ForgetFolder(DIR* folder);

// Whether a call to open has a third argument.
inline bool TakesMode(int flags) { return (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE; }

}  // namespace wqekit::nic::intercept
#pragma GCC visibility pop
