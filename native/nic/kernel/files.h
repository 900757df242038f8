// The descriptors that we hand to the program: command descriptors and event channels.
#pragma once

#include <sys/stat.h>

#include <map>
#include <memory>
#include <optional>

#include "nic/core/descriptor.h"
#include "nic/core/resource.h"

namespace wqekit::nic {

// Tells open files apart, whichever descriptor number they go by.
struct FileId {
  dev_t device;
  ino_t inode;
  bool operator==(const FileId& other) const { return device == other.device && inode == other.inode; }
  bool operator<(const FileId& other) const {
    return device != other.device ? device < other.device : inode < other.inode;
  }
};

// fstat, with no hook in the way.
bool StatDescriptor(int descriptor, struct stat& status);
std::optional<FileId> FileIdOf(int descriptor);

// Our own, separate opening of a file that the program holds too.
class SharedFile {
 public:
  SharedFile(int program_descriptor, int flags);

  const FileId& id() const { return id_; }
  int descriptor() const { return own_.get(); }
  // True once the program's last duplicate and last mapping are gone.
  bool IsAbandoned() const;

 private:
  Descriptor own_;
  FileId id_{};
};

// A pipe, read by ibv_get_cq_event, ibv_get_async_event or mlx5dv_devx_get_event.
class EventFile : public EventSink {
 public:
  enum class Kind { kCompletion, kAsync, kDevx };

  EventFile(Kind file_kind, int program_end);
  // Tells our pipes from the program's own, with no lock.
  static bool IsMarked(const struct stat& status);

  bool Post(uint64_t cookie, uint32_t type) override;
  uint32_t Withdraw(uint64_t cookie) override;

  const Kind kind;
  const SharedFile file;

 private:
  size_t event_bytes() const;
};

// The event files of one process. Commands name them by descriptor, in any context.
class EventFiles {
 public:
  std::shared_ptr<EventFile> Open(EventFile::Kind kind, Descriptor& program_end);
  std::shared_ptr<EventFile> Get(uint64_t descriptor, EventFile::Kind kind) const;
  void ReleaseIfAbandoned(const FileId& id);
  void ReleaseAllAbandoned();

 private:
  std::map<FileId, std::shared_ptr<EventFile>> files_;
};

}  // namespace wqekit::nic
