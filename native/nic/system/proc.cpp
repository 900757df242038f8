#include "nic/system/proc.h"

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <memory>
#include <string>

namespace wqekit::nic {
namespace {

template <typename Take>
void ForEachLine(const char* path, Take take) {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path, "re"), std::fclose);
  // The rest of a longer line is the end of a path, which parses as nothing.
  char line[512];
  while (file && std::fgets(line, sizeof line, file.get()) != nullptr) take(line);
}

}  // namespace

bool IsTraced() {
  int tracer = 0;
  ForEachLine("/proc/self/status", [&](const char* line) { std::sscanf(line, "TracerPid: %d", &tracer); });
  return tracer != 0;
}

FileMappings::FileMappings(pid_t process) {
  const std::string path = "/proc/" + (process == 0 ? "self" : std::to_string(process)) + "/maps";
  ForEachLine(path.c_str(), [&](const char* line) {
    Range range{};
    const int fields = std::sscanf(line, "%" SCNxPTR "-%" SCNxPTR " %*s %" SCNx64 " %x:%x %" SCNu64, &range.start,
                                   &range.end, &range.offset, &range.major, &range.minor, &range.inode);
    if (fields == 6 && range.inode != 0) ranges_.push_back(range);
  });
}

bool FileMappings::Includes(ino_t inode) const {
  return std::any_of(ranges_.begin(), ranges_.end(), [inode](const Range& range) { return range.inode == inode; });
}

std::vector<uintptr_t> FileMappings::AliasesOf(uintptr_t page) const {
  const auto holds_page = [page](const Range& range) { return page >= range.start && page < range.end; };
  const auto own = std::find_if(ranges_.begin(), ranges_.end(), holds_page);
  std::vector<uintptr_t> aliases;
  if (own == ranges_.end()) return aliases;
  const uint64_t offset = own->offset + (page - own->start);
  for (const Range& range : ranges_) {
    const bool is_same_file = range.inode == own->inode && range.major == own->major && range.minor == own->minor;
    if (&range == &*own || !is_same_file || offset - range.offset >= range.end - range.start) continue;
    aliases.push_back(range.start + (offset - range.offset));
  }
  return aliases;
}

}  // namespace wqekit::nic
