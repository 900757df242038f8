// The calls that name a path, and those that list a folder.
#include <sys/mman.h>

#include <atomic>
#include <climits>
#include <cstdio>
#include <cstring>

#include "nic/nic.h"
#include "nic/system/descriptors.h"
#include "nic/system/intercept.h"

namespace wqekit::nic::intercept {
namespace {

using Kind = VirtualFile::Kind;

// An open folder must be a real one for the C library's sake. This one stands in, and its own entries stay hidden.
constexpr char kStandInFolder[] = "/proc/sys/kernel";

struct OpenedFolder {
  std::string path;
  // Of the real folder, by which we see that the descriptor's number has been given to another file.
  FileId id;
  bool has_real_entries;
  size_t next_entry = 0;
  dirent entry{};
};

// By descriptor, with AT_FDCWD for the working folder.
std::map<int, OpenedFolder>& Folders() {
  static auto* folders = new std::map<int, OpenedFolder>;
  return *folders;
}

// The size of that map, which lets the hooks that every program calls all the time return with no lock.
std::atomic<size_t> folder_count{0};

std::optional<FileId> FolderIdOf(int descriptor) {
  const int saved_errno = errno;
  struct stat status;
  const bool is_folder = fstatat(descriptor, "", &status, AT_EMPTY_PATH) == 0 && S_ISDIR(status.st_mode);
  errno = saved_errno;
  return is_folder ? std::optional<FileId>({status.st_dev, status.st_ino}) : std::nullopt;
}

void Forget(int descriptor) {
  Folders().erase(descriptor);
  folder_count = Folders().size();
}

OpenedFolder* FindFolder(int descriptor) {
  const auto found = Folders().find(descriptor);
  if (found == Folders().end()) return nullptr;
  if (FolderIdOf(descriptor) == found->second.id) return &found->second;
  Forget(descriptor);
  return nullptr;
}

int OpenVirtualFolder(const std::string& path) {
  Descriptor opened(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  const bool is_real = opened.valid();
  if (!is_real) opened = Descriptor(open(kStandInFolder, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!opened.valid()) Fail(errno);
  Folders().insert_or_assign(opened.get(), OpenedFolder{path, FolderIdOf(opened.get()).value_or(FileId{}), is_real});
  folder_count = Folders().size();
  return opened.Release();
}

int OpenVirtual(const VirtualFile& file, int flags) {
  Require(file.kind == Kind::kFolder || !(flags & O_DIRECTORY), ENOTDIR);
  if (file.kind == Kind::kVerbsNode || file.kind == Kind::kCmNode) return OpenNode(file);
  Require((flags & O_ACCMODE) == O_RDONLY, EACCES);
  if (file.kind == Kind::kFolder) return OpenVirtualFolder(file.path);
  Descriptor opened(memfd_create("wqekit-sysfs", flags & O_CLOEXEC ? MFD_CLOEXEC : 0));
  if (!opened.valid() || pwrite(opened.get(), file.text.data(), file.text.size(), 0) < 0) Fail(errno);
  return opened.Release();
}

// Calls `use` under the lock if the path names a file of ours, and says whether it does. Sets errno if `use` fails.
template <typename Use>
bool WithFile(int folder, const char* path, bool follows, Use use) {
  if (path == nullptr || path[0] == '\0' || DeviceLock::held_by_this_thread()) return false;
  const bool is_relative = path[0] != '/';
  if (is_relative ? folder_count == 0 : !MayBeVirtual(path)) return false;
  const VirtualFile* file = nullptr;
  const int error = ErrorUnderLock([&] {
    const OpenedFolder* base = is_relative ? FindFolder(folder) : nullptr;
    if (is_relative && base == nullptr) return;
    file = FindVirtualFile(is_relative ? base->path + '/' + path : path, follows);
    if (file != nullptr) use(*file);
  });
  if (error != 0) errno = error;
  return file != nullptr;
}

mode_t ModeOf(const VirtualFile& file) {
  if (file.kind == Kind::kFolder) return S_IFDIR | 0555;
  if (file.kind == Kind::kLink) return S_IFLNK | 0777;
  return file.kind == Kind::kText ? S_IFREG | 0444 : S_IFCHR;
}

ino_t InodeOf(const VirtualFile& file) { return std::hash<std::string>{}(file.path) % INT_MAX + 1; }

}  // namespace

bool Open(int folder, const char* path, int flags, int& result) {
  result = -1;
  return WithFile(folder, path, true, [&](const VirtualFile& file) { result = OpenVirtual(file, flags); });
}

bool Stat(int folder, const char* path, int flags, struct stat* status) {
  return WithFile(folder, path, !(flags & AT_SYMLINK_NOFOLLOW), [&](const VirtualFile& file) {
    *status = {};
    status->st_nlink = 1;
    status->st_ino = InodeOf(file);
    status->st_mode = ModeOf(file);
    status->st_size = static_cast<off_t>(file.text.size());
    if (S_ISCHR(status->st_mode)) DescribeAsNode(status, file.card != nullptr ? file.card->slot : kMaxCards);
  });
}

bool Exists(int folder, const char* path) {
  return WithFile(folder, path, true, [](const VirtualFile&) {});
}

bool ReadLink(int folder, const char* path, char* buffer, size_t room, ssize_t& result) {
  result = -1;
  return WithFile(folder, path, false, [&](const VirtualFile& file) {
    Require(file.kind == Kind::kLink);
    result = static_cast<ssize_t>(file.text.copy(buffer, room));
  });
}

bool RealPath(const char* path, char* buffer, char*& result) {
  return WithFile(AT_FDCWD, path, true, [&](const VirtualFile& file) {
    result = buffer == nullptr ? strdup(file.path.c_str()) : std::strcpy(buffer, file.path.c_str());
  });
}

bool ChangeFolder(const char* path, int& result) {
  result = -1;
  return WithFile(AT_FDCWD, path, true, [&](const VirtualFile& file) {
    const Descriptor folder(OpenVirtual(file, O_DIRECTORY));
    if (fchdir(folder.get()) != 0) Fail(errno);
    Folders().insert_or_assign(AT_FDCWD, Folders().at(folder.get()));
    Forget(folder.get());
    result = 0;
  });
}

bool OpenFolder(const char* path, DIR*& result) {
  int opened;
  if (!Open(AT_FDCWD, path, O_DIRECTORY, opened)) return false;
  result = opened < 0 ? nullptr : fdopendir(opened);
  return true;
}

bool ReadFolder(DIR* folder, dirent*& result) {
  if (folder_count == 0 || DeviceLock::held_by_this_thread()) return false;
  bool ours = false;
  ErrorUnderLock([&] {
    OpenedFolder* opened = FindFolder(dirfd(folder));
    if (opened == nullptr) return;
    ours = true;
    const std::vector<const VirtualFile*> files = VirtualFilesIn(*FindVirtualFile(opened->path));
    if (opened->next_entry >= files.size()) {
      do {
        result = opened->has_real_entries ? readdir(folder) : nullptr;
      } while (result != nullptr && result->d_name[0] != '.' && FindVirtualFile(opened->path + '/' + result->d_name));
      return;
    }
    const VirtualFile& file = *files[opened->next_entry++];
    result = &opened->entry;
    result->d_ino = InodeOf(file);
    result->d_reclen = sizeof *result;
    result->d_type = IFTODT(ModeOf(file));
    std::snprintf(result->d_name, sizeof result->d_name, "%s", file.path.c_str() + opened->path.size() + 1);
  });
  return ours;
}

void ForgetFolder(int descriptor) {
  if (folder_count == 0 || descriptor < 0 || DeviceLock::held_by_this_thread() || !FolderIdOf(descriptor)) return;
  const DeviceLock lock;
  Forget(descriptor);
}

}  // namespace wqekit::nic::intercept
