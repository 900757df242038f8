// What one opening of a device node owns. The descriptor is a sparse memfd, so dup and mmap need no hook.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "nic/kernel/command.h"
#include "nic/kernel/files.h"

namespace wqekit::nic {

class Card;

// Our view of pages that the program maps from the descriptor. They read as zero again afterwards.
class Mapping {
 public:
  Mapping(std::shared_ptr<const SharedFile> file, uint64_t offset, size_t bytes);
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping();

  uint8_t* data() const { return data_; }

  const uint64_t offset;
  const size_t bytes;

 private:
  std::shared_ptr<const SharedFile> file_;
  uint8_t* data_;
};

// The slot of the card that a command descriptor belongs to, whichever process opened it.
std::optional<uint32_t> CardSlotOf(const struct stat& status);

class Context {
 public:
  Context(Card& card, EventFiles& event_files, Descriptor& program_descriptor);
  // For a descriptor inherited through fork. The parent's objects are out of reach, and no new queue can be made.
  Context(Card& card, EventFiles& event_files, int inherited_descriptor);
  bool is_inherited() const { return is_inherited_; }

  // Handles are never reused, so a stale one is always an error.
  uint32_t Add(std::shared_ptr<Resource> resource);
  uint32_t last_handle() const { return last_handle_; }
  void RemoveAfter(uint32_t handle);
  // Whatever depends on the resource keeps it alive.
  void Remove(uint64_t handle);

  template <typename T>
  std::shared_ptr<T> Get(uint64_t handle) const {
    std::shared_ptr<T> resource = std::dynamic_pointer_cast<T>(Lookup(handle));
    Require(resource != nullptr);
    return resource;
  }

  // For commands that name a resource by the card's number for it. Null unless this context has a handle to it.
  template <typename T>
  std::shared_ptr<T> Find(const NumberTable<T>& table, uint32_t number) const {
    T* resource = table.Find(number);
    return resource != nullptr && resource->owner == this ? Share(*resource) : nullptr;
  }

  void RequireUnused(const Resource& resource, int error) const;

  // Fails with EBUSY while anything depends on the resource. It lives until the caller drops the result.
  template <typename T>
  std::shared_ptr<T> Destroy(uint64_t handle) {
    std::shared_ptr<T> resource = Get<T>(handle);
    RequireUnused(*resource, EBUSY);
    Remove(handle);
    return resource;
  }

  // Pages at an offset of our choosing, which the card tells the library.
  std::unique_ptr<Mapping> MapPages(size_t bytes);
  // Pages at an offset that the library works out for itself. It must be below kFirstChosenOffset.
  // Null if a process that shares the descriptor is using them.
  std::unique_ptr<Mapping> MapPagesAt(uint64_t offset, size_t bytes);
  static constexpr uint64_t kFirstChosenOffset = uint64_t{1} << 40;

  const SharedFile& file() const { return *file_; }

  Card& card;
  EventFiles& event_files;
  // For objects that name no event file of their own.
  std::shared_ptr<EventFile> async_events;

 private:
  const std::shared_ptr<Resource>& Lookup(uint64_t handle) const;

  bool is_inherited_ = false;
  std::shared_ptr<const SharedFile> file_;
  std::map<uint64_t, std::shared_ptr<Resource>> resources_;
  uint32_t last_handle_ = 0;
  uint64_t next_offset_ = kFirstChosenOffset;
};

}  // namespace wqekit::nic
