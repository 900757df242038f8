#include "nic/system/intercept.h"

#include <linux/netlink.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <atomic>
#include <climits>
#include <cstdio>
#include <cstring>

#include "nic/kernel/commands/commands.h"
#include "nic/nic.h"
#include "nic/system/sysfs.h"

namespace wqekit::nic::intercept {
namespace {

// libibverbs opens a device's folder and then its files relative to that. An empty memfd stands for the folder,
// and its size says which card's.
constexpr off_t kFolderMark = 0x77716600;

// These let the hooks that every program calls all the time return at once.
std::atomic<bool> has_opened_files{false};
std::atomic<int> open_listings{0};

struct Listing {
  uint32_t next_slot = 0;
  bool has_real_entries = false;
  dirent entry{};
};

std::map<DIR*, Listing>& Listings() {
  static auto* listings = new std::map<DIR*, Listing>;
  return *listings;
}

bool IsCandidate(const char* path) {
  return path != nullptr && MayBeVirtual(path) && !DeviceLock::held_by_this_thread();
}

// The absolute form of a path that is relative to the verbs folder or to one of our folders in it.
std::optional<std::string> AbsolutePathOf(int folder, const char* path) {
  const std::string verbs = std::string(kVerbsClassFolder) + '/';
  if (std::strncmp(path, kNodePrefix.data(), kNodePrefix.size()) == 0) return verbs + path;
  struct stat status;
  if (!StatDescriptor(folder, status) || !S_ISREG(status.st_mode) || status.st_nlink != 0) return std::nullopt;
  const auto slot = static_cast<uint64_t>(status.st_size - kFolderMark);
  if (slot >= kMaxCards) return std::nullopt;
  return verbs + NodeNameOf(static_cast<uint32_t>(slot)) + '/' + path;
}

int OpenVirtual(const VirtualFile& file) {
  if (file.kind == VirtualFile::Kind::kDeviceNode) {
    has_opened_files = true;
    return Nic::Get().OpenContext(*file.card);
  }
  Descriptor opened(memfd_create("wqekit-sysfs", MFD_CLOEXEC));
  if (!opened.valid()) Fail(errno);
  const bool made = file.kind == VirtualFile::Kind::kFolder
                        ? ftruncate(opened.get(), kFolderMark + file.card->slot) == 0
                        : pwrite(opened.get(), file.text.data(), file.text.size(), 0) > 0;
  if (!made) Fail(errno);
  return opened.Release();
}

std::optional<VirtualFile> Find(const char* path) {
  std::optional<VirtualFile> file;
  if (IsCandidate(path)) ErrorUnderLock([&] { file = FindVirtualFile(path); });
  return file;
}

void DescribeAsNode(struct stat* status, uint32_t slot) {
  status->st_mode = S_IFCHR | S_IRUSR | S_IWUSR;
  status->st_rdev = DeviceNumberOf(slot);
  status->st_size = 0;
}

[[noreturn]] void RefuseForeignContext(void* user_header) {
  if (Command(user_header).method() == MethodId(UVERBS_OBJECT_DEVICE, UVERBS_METHOD_QUERY_CONTEXT))
    RefuseForeignImport();
  Fail(EOPNOTSUPP);
}

}  // namespace

bool Open(int folder, const char* path, int& result) {
  if (path == nullptr || DeviceLock::held_by_this_thread()) return false;
  const bool is_relative = folder != AT_FDCWD && path[0] != '/';
  if (is_relative ? open_listings == 0 : !MayBeVirtual(path)) return false;
  bool ours = false;
  const int error = ErrorUnderLock([&] {
    const std::optional<std::string> absolute = is_relative ? AbsolutePathOf(folder, path) : std::string(path);
    const std::optional<VirtualFile> file = absolute ? FindVirtualFile(*absolute) : std::nullopt;
    ours = file.has_value();
    if (ours) result = OpenVirtual(*file);
  });
  if (error == 0) return ours;
  errno = error;
  result = -1;
  return true;
}

bool Stat(const char* path, struct stat* status) {
  const std::optional<VirtualFile> file = Find(path);
  if (!file) return false;
  *status = {};
  status->st_nlink = 1;
  status->st_mode = file->kind == VirtualFile::Kind::kFolder ? S_IFDIR | S_IRUSR | S_IXUSR : S_IFREG | S_IRUSR;
  if (file->kind == VirtualFile::Kind::kDeviceNode) DescribeAsNode(status, file->card->slot);
  return true;
}

bool Access(const char* path) { return Find(path).has_value(); }

bool RealPath(const char* path, char* buffer, char*& result) {
  std::optional<std::string> resolved;
  if (IsCandidate(path)) ErrorUnderLock([&] { resolved = ResolveVirtualPath(path); });
  if (!resolved || resolved->size() >= PATH_MAX) return false;
  result = buffer == nullptr ? strdup(resolved->c_str()) : std::strcpy(buffer, resolved->c_str());
  return true;
}

bool Ioctl(int descriptor, unsigned long request, void* argument, int& result) {
  struct stat status;
  if (static_cast<uint32_t>(request) != RDMA_VERBS_IOCTL) return false;
  if (!StatDescriptor(descriptor, status) || !CardSlotOf(status)) return false;
  int error = 0;
  const int failure = ErrorUnderLock([&] {
    InstallGuard();
    Nic& nic = Nic::Get();
    Context* context = nic.FindContext(descriptor, {status.st_dev, status.st_ino});
    if (context == nullptr) RefuseForeignContext(argument);
    // A card would long since have run what was posted before this command. Our thread may be asleep.
    if (!nic.thread.stepped()) nic.engine.RunPass();
    error = RunCommand(*context, argument);
    nic.thread.Wake();
  });
  if (failure != 0) error = failure;
  if (error != 0) errno = error;
  result = error == 0 ? 0 : -1;
  return true;
}

bool RefusesSocket(int domain, int protocol) {
  if (domain != AF_NETLINK || protocol != NETLINK_RDMA) return false;
  errno = EPROTONOSUPPORT;
  return true;
}

int Fstat(int descriptor, struct stat* status) {
  if (descriptor < 0) errno = EBADF;
  if (!StatDescriptor(descriptor, *status)) return -1;
  if (const std::optional<uint32_t> slot = CardSlotOf(*status)) DescribeAsNode(status, *slot);
  return 0;
}

int Close(int descriptor, int (*real_close)(int)) {
  if (!has_opened_files || DeviceLock::held_by_this_thread()) return real_close(descriptor);
  const int saved_errno = errno;
  struct stat status;
  // Programs close pipes in signal handlers and after vfork, where the lock is out of bounds. Ours carry a mark.
  const bool ours = StatDescriptor(descriptor, status) && (CardSlotOf(status) || EventFile::IsMarked(status));
  errno = saved_errno;
  const int result = real_close(descriptor);
  if (ours) ErrorUnderLock([&] { Nic::Get().ReleaseIfAbandoned({status.st_dev, status.st_ino}); });
  return result;
}

bool OpenFolder(const char* path, DIR*& result) {
  if (!IsCandidate(path) || path != kVerbsClassFolder) return false;
  result = nullptr;
  const int error = ErrorUnderLock([&] {
    // With no real folder, any other will do as a handle, since none of its entries are shown.
    Descriptor folder(open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    const bool is_real = folder.valid();
    if (!is_real) folder = Descriptor(open("/", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    result = folder.valid() ? fdopendir(folder.get()) : nullptr;
    if (result == nullptr) Fail(errno);
    folder.Release();
    Listings()[result].has_real_entries = is_real;
    ++open_listings;
  });
  if (error != 0) errno = error;
  return true;
}

bool ReadFolder(DIR* folder, dirent*& result) {
  if (open_listings == 0 || DeviceLock::held_by_this_thread()) return false;
  bool ours = false;
  ErrorUnderLock([&] {
    const auto found = Listings().find(folder);
    if (found == Listings().end()) return;
    Listing& listing = found->second;
    const bool has_more = listing.next_slot < Nic::Get().cards().size();
    ours = has_more || !listing.has_real_entries;
    result = has_more ? &listing.entry : nullptr;
    if (!has_more) return;
    listing.entry.d_ino = 1;
    listing.entry.d_type = DT_DIR;
    std::snprintf(listing.entry.d_name, sizeof listing.entry.d_name, "%s", NodeNameOf(listing.next_slot++).c_str());
  });
  return ours;
}

void ForgetFolder(DIR* folder) {
  if (open_listings == 0 || DeviceLock::held_by_this_thread()) return;
  const DeviceLock lock;
  open_listings -= static_cast<int>(Listings().erase(folder));
}

}  // namespace wqekit::nic::intercept
