// What /proc tells of a process.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <vector>

namespace wqekit::nic {

// Whether a debugger, or a tool such as strace, is attached to this process.
bool IsTraced();

// A process's mappings of files, at one moment.
class FileMappings {
 public:
  // Of this process, unless another is named.
  explicit FileMappings(pid_t process = 0);

  bool Includes(ino_t inode) const;

  // The other addresses at which the same page of the same file is mapped.
  std::vector<uintptr_t> AliasesOf(uintptr_t page) const;

 private:
  struct Range {
    uintptr_t start;
    uintptr_t end;
    uint64_t offset;
    unsigned major;
    unsigned minor;
    uint64_t inode;
  };

  std::vector<Range> ranges_;
};

}  // namespace wqekit::nic
