// The pipes through which the program waits for events. They carry a mark, which the hooks can see with no lock.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include "nic/core/descriptor.h"
#include "nic/kernel/command.h"

namespace wqekit::nic {

// No ordinary pipe is executable.
constexpr mode_t kMarkedPipeMode = S_IFIFO | S_IRWXU;

// Returns the reading end. A SharedFile of it can write.
inline Descriptor OpenMarkedPipe() {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) Fail(errno);
  Descriptor read_end(ends[0]);
  const Descriptor write_end(ends[1]);
  if (fchmod(read_end.get(), kMarkedPipeMode & ~S_IFMT) != 0) Fail(errno);
  return read_end;
}

}  // namespace wqekit::nic
