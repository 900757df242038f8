// A program that closes every descriptor, as a daemon does, must not close those that the NIC keeps for itself.
#include <cerrno>
#include <climits>

#include "nic/core/descriptor.h"
#include "nic/preload/hook.h"
#include "nic/system/intercept.h"

using wqekit::nic::FindHiddenDescriptor;

HOOK(int, close, (int descriptor)) {
  if (descriptor < 0 || FindHiddenDescriptor(descriptor, descriptor) < 0) {
    return wqekit::nic::intercept::Close(descriptor, REAL(close));
  }
  errno = EBADF;
  return -1;
}

HOOK(int, close_range, (unsigned first, unsigned last, int flags)) {
  for (int hidden; (hidden = FindHiddenDescriptor(first, last)) >= 0; first = hidden + 1) {
    if (static_cast<unsigned>(hidden) > first && REAL(close_range)(first, hidden - 1, flags) != 0) return -1;
    if (static_cast<unsigned>(hidden) == last) return 0;
  }
  return REAL(close_range)(first, last, flags);
}

HOOK(void, closefrom, (int first)) {
  if (first < 0) first = 0;
  for (int hidden; (hidden = FindHiddenDescriptor(first, UINT_MAX)) >= 0; ++first) {
    while (first < hidden) Hook_close(first++);
  }
  REAL(closefrom)(first);
}
