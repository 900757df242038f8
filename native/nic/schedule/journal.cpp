#include "nic/schedule/journal.h"

#include <fcntl.h>

#include <cinttypes>
#include <cstdarg>
#include <cstdio>
#include <cstring>

namespace wqekit::nic::schedule {

Journal::Journal(const Clock& clock, const std::string& folder) : clock_(clock) {
  if (!folder.empty()) {
    const std::string path = folder + '/' + std::to_string(getpid());
    const Descriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, S_IRUSR | S_IWUSR));
    // Reserved now, since a store to a mapped file on a full disk would kill the program.
    if (file.valid() && posix_fallocate(file.get(), 0, kBytes) == 0) file_ = fabric::Mapping(file, 0, kBytes);
    if (file_.data() != nullptr) lines_ = reinterpret_cast<char*>(file_.data());
  }
  std::memset(lines_, '\n', kBytes);
}

void Journal::Note(Liberty liberty, const char* format, ...) {
  char line[kLineBytes];
  const int start =
      std::snprintf(line, sizeof line, "%" PRIu64 " %" PRIu64 " %s ", clock_.Now(), ++serial_, kLibertyNames[liberty]);
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(line + start, sizeof line - static_cast<size_t>(start), format, arguments);
  va_end(arguments);
  const size_t used = std::strlen(line);
  std::memset(line + used, '\n', sizeof line - used);
  const size_t slot = liberty * kLinesPerLiberty + counts_[liberty]++ % kLinesPerLiberty;
  std::memcpy(lines_ + slot * kLineBytes, line, sizeof line);
}

}  // namespace wqekit::nic::schedule
