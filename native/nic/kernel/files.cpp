#include "nic/kernel/files.h"

#include <fcntl.h>
#include <sys/file.h>

#include <climits>
#include <cstdio>
#include <vector>

#include "nic/kernel/marked_pipe.h"

namespace wqekit::nic {

bool StatDescriptor(int descriptor, struct stat& status) {
  return descriptor >= 0 && fstatat(descriptor, "", &status, AT_EMPTY_PATH) == 0;
}

std::optional<FileId> FileIdOf(int descriptor) {
  struct stat status;
  if (!StatDescriptor(descriptor, status)) return std::nullopt;
  return FileId{status.st_dev, status.st_ino};
}

// The program's descriptor takes a lock, which the real kernel lifts when the last reference to it goes.
SharedFile::SharedFile(int program_descriptor, int flags) {
  char path[32];
  std::snprintf(path, sizeof path, "/proc/self/fd/%d", program_descriptor);
  own_ = Descriptor::Hidden(open(path, flags | O_CLOEXEC));
  const std::optional<FileId> id = FileIdOf(program_descriptor);
  if (!own_.valid() || !id || flock(program_descriptor, LOCK_EX) != 0) Fail(errno);
  id_ = *id;
}

bool SharedFile::IsAbandoned() const { return flock(own_.get(), LOCK_EX | LOCK_NB) == 0; }

std::shared_ptr<EventFile> EventFiles::Open(EventFile::Kind kind, Descriptor& program_end) {
  program_end = OpenMarkedPipe();
  const auto events = std::make_shared<EventFile>(kind, program_end.get());
  return files_[events->file.id()] = events;
}

std::shared_ptr<EventFile> EventFiles::Get(uint64_t descriptor, EventFile::Kind kind) const {
  const std::optional<FileId> id = descriptor <= INT_MAX ? FileIdOf(static_cast<int>(descriptor)) : std::nullopt;
  const auto found = id ? files_.find(*id) : files_.end();
  Require(found != files_.end() && found->second->kind == kind, EBADF);
  return found->second;
}

void EventFiles::ReleaseIfAbandoned(const FileId& id) {
  const auto found = files_.find(id);
  if (found != files_.end() && found->second->file.IsAbandoned()) files_.erase(found);
}

void EventFiles::ReleaseAllAbandoned() {
  for (auto next = files_.begin(); next != files_.end();) ReleaseIfAbandoned((next++)->first);
}

// Being a reader too lets us take events back, and means that a write never raises SIGPIPE.
EventFile::EventFile(Kind file_kind, int program_end) : kind(file_kind), file(program_end, O_RDWR | O_NONBLOCK) {}

bool EventFile::IsMarked(const struct stat& status) { return status.st_mode == kMarkedPipeMode; }

size_t EventFile::event_bytes() const {
  return kind == Kind::kAsync ? sizeof(ib_uverbs_async_event_desc) : sizeof(ib_uverbs_comp_event_desc);
}

bool EventFile::Post(uint64_t cookie, uint32_t type) {
  // A completion event is the first field of an asynchronous one.
  const ib_uverbs_async_event_desc event{cookie, type, 0};
  if (write(file.descriptor(), &event, event_bytes()) > 0) return true;
  const int capacity = fcntl(file.descriptor(), F_GETPIPE_SZ);
  return fcntl(file.descriptor(), F_SETPIPE_SZ, 2 * capacity) > 0 &&
         write(file.descriptor(), &event, event_bytes()) > 0;
}

uint32_t EventFile::Withdraw(uint64_t cookie) {
  std::vector<ib_uverbs_async_event_desc> unread;
  for (ib_uverbs_async_event_desc event{}; read(file.descriptor(), &event, event_bytes()) > 0;) unread.push_back(event);
  uint32_t withdrawn = 0;
  for (const ib_uverbs_async_event_desc& event : unread) {
    if (event.element == cookie) {
      ++withdrawn;
    } else {
      Post(event.element, event.event_type);
    }
  }
  return withdrawn;
}

}  // namespace wqekit::nic
