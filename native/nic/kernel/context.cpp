#include "nic/kernel/context.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "nic/kernel/card.h"

namespace wqekit::nic {
namespace {

// The odd size marks the file as ours, and adding the card's slot lets fstat answer with no lock and no table.
constexpr uint64_t kLastOffset = 2 * Context::kFirstChosenOffset;
constexpr uint64_t kMarkedSize = kLastOffset + 0x77716500;

// Keeps a parent and its children from giving out the same pages. False if another process holds the lock.
bool LockPage(const SharedFile& file, uint64_t offset, short type) {
  struct flock lock {};
  lock.l_type = type;
  lock.l_start = static_cast<off_t>(offset);
  lock.l_len = 1;
  return fcntl(file.descriptor(), F_OFD_SETLK, &lock) == 0 || (errno != EAGAIN && errno != EACCES);
}

size_t WholePages(size_t bytes) {
  const auto page = static_cast<size_t>(getpagesize());
  return (bytes + page - 1) / page * page;
}

}  // namespace

Mapping::Mapping(std::shared_ptr<const SharedFile> file, uint64_t file_offset, size_t length)
    : offset(file_offset), bytes(WholePages(length)), file_(std::move(file)) {
  void* pages =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file_->descriptor(), static_cast<off_t>(offset));
  Require(pages != MAP_FAILED, ENOMEM);
  data_ = static_cast<uint8_t*>(pages);
}

Mapping::~Mapping() {
  munmap(data_, bytes);
  fallocate(file_->descriptor(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(offset),
            static_cast<off_t>(bytes));
  if (offset < Context::kFirstChosenOffset) LockPage(*file_, offset, F_UNLCK);
}

std::optional<uint32_t> CardSlotOf(const struct stat& status) {
  const uint64_t slot = static_cast<uint64_t>(status.st_size) - kMarkedSize;
  if (!S_ISREG(status.st_mode) || status.st_nlink != 0 || slot >= kMaxCards) return std::nullopt;
  return static_cast<uint32_t>(slot);
}

Context::Context(Card& owner, EventFiles& files, Descriptor& program_descriptor) : card(owner), event_files(files) {
  program_descriptor = Descriptor(memfd_create("wqekit-nic", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  const int descriptor = program_descriptor.get();
  if (descriptor < 0 || ftruncate(descriptor, static_cast<off_t>(kMarkedSize + card.slot)) != 0) Fail(errno);
  // Our mappings must not be cut from under us.
  if (fcntl(descriptor, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) != 0) Fail(errno);
  file_ = std::make_shared<SharedFile>(descriptor, O_RDWR);
}

// Its handles start far above the parent's, which must all be refused.
Context::Context(Card& owner, EventFiles& files, int inherited_descriptor)
    : card(owner),
      event_files(files),
      is_inherited_(true),
      file_(std::make_shared<SharedFile>(inherited_descriptor, O_RDWR)),
      last_handle_(INT32_MAX) {}

uint32_t Context::Add(std::shared_ptr<Resource> resource) {
  Require(last_handle_ != UINT32_MAX, ENOMEM);
  if (resource->owner == nullptr) resource->owner = this;
  resources_.emplace_hint(resources_.end(), ++last_handle_, std::move(resource));
  return last_handle_;
}

void Context::Remove(uint64_t handle) {
  Lookup(handle)->owner = nullptr;
  resources_.erase(handle);
}

void Context::RequireUnused(const Resource& resource, int error) const {
  if (!resource.in_use()) return;
  card.ExplainInUse(resource);
  Fail(error);
}

void Context::RemoveAfter(uint32_t handle) { resources_.erase(resources_.upper_bound(handle), resources_.end()); }

const std::shared_ptr<Resource>& Context::Lookup(uint64_t handle) const {
  const auto found = resources_.find(handle);
  Require(found != resources_.end(), ENOENT);
  return found->second;
}

std::unique_ptr<Mapping> Context::MapPages(size_t bytes) {
  Require(!is_inherited_, EOPNOTSUPP);
  Require(bytes < kLastOffset - next_offset_, ENOMEM);
  auto mapping = std::make_unique<Mapping>(file_, next_offset_, bytes);
  next_offset_ += mapping->bytes;
  return mapping;
}

std::unique_ptr<Mapping> Context::MapPagesAt(uint64_t offset, size_t bytes) {
  if (!LockPage(*file_, offset, F_WRLCK)) return nullptr;
  return std::make_unique<Mapping>(file_, offset, bytes);
}

}  // namespace wqekit::nic
