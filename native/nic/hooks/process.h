// What /proc tells of this process.
#pragma once

#include <cstdint>
#include <vector>

namespace wqekit::nic::hooks {

// Whether a debugger, or a tool such as strace, is attached.
bool IsTraced();

// This process's mappings of files, at one moment.
class FileMappings {
 public:
  FileMappings();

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

}  // namespace wqekit::nic::hooks
