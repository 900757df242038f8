#include "nic/node/slots.h"

#include <dlfcn.h>
#include <link.h>
#include <linux/netlink.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>
#include <cstdint>
#include <cstring>
#include <mutex>

#include "nic/system/intercept.h"

namespace wqekit::nic {
namespace {

#if defined(__x86_64__)
constexpr uint32_t kCallSlot = R_X86_64_JUMP_SLOT;
constexpr uint32_t kDataSlot = R_X86_64_GLOB_DAT;
#elif defined(__aarch64__)
constexpr uint32_t kCallSlot = R_AARCH64_JUMP_SLOT;
constexpr uint32_t kDataSlot = R_AARCH64_GLOB_DAT;
#else
#error "the software NIC runs on x86-64 and Arm64"
#endif

int OpenWithMode(int folder, const char* path, int flags, va_list rest) {
  const mode_t mode = intercept::TakesMode(flags) ? va_arg(rest, mode_t) : 0;
  int result;
  return intercept::Open(folder, path, flags, result) ? result : openat(folder, path, flags, mode);
}

int Open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const int result = OpenWithMode(AT_FDCWD, path, flags, rest);
  va_end(rest);
  return result;
}

int OpenAt(int folder, const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const int result = OpenWithMode(folder, path, flags, rest);
  va_end(rest);
  return result;
}

int Stat(const char* path, struct stat* status) {
  return intercept::Stat(AT_FDCWD, path, 0, status) ? 0 : stat(path, status);
}

// What libraries built against glibc before 2.33 call.
int VersionedStat(int, const char* path, struct stat* status) { return Stat(path, status); }
int VersionedFstat(int, int descriptor, struct stat* status) { return intercept::Fstat(descriptor, status); }

DIR* OpenFolder(const char* path) {
  DIR* result;
  return intercept::OpenFolder(path, result) ? result : opendir(path);
}

dirent* ReadFolder(DIR* folder) {
  dirent* result;
  return intercept::ReadFolder(folder, result) ? result : readdir(folder);
}

int CloseFolder(DIR* folder) {
  intercept::ForgetFolder(dirfd(folder));
  return closedir(folder);
}

// With no RDMA netlink socket, libibverbs looks in sysfs, where it finds our cards and real ones alike.
int Socket(int domain, int type, int protocol) {
  if (domain != AF_NETLINK || protocol != NETLINK_RDMA) return socket(domain, type, protocol);
  errno = EPROTONOSUPPORT;
  return -1;
}

int Close(int descriptor) { return intercept::Close(descriptor, close); }

int Ioctl(int descriptor, unsigned long request, ...) {
  va_list rest;
  va_start(rest, request);
  void* argument = va_arg(rest, void*);
  va_end(rest);
  int result;
  return intercept::Ioctl(descriptor, request, argument, result) ? result : ioctl(descriptor, request, argument);
}

// The large-file form of each name, which ends in 64, is the same function on these machines.
void* HookFor(const char* symbol) {
  const auto hook = [](auto* function) { return reinterpret_cast<void*>(function); };
  const struct {
    const char* name;
    void* function;
  } hooks[] = {
      {"open", hook(Open)},
      {"openat", hook(OpenAt)},
      {"stat", hook(Stat)},
      {"fstat", hook(intercept::Fstat)},
      {"__xstat", hook(VersionedStat)},
      {"__fxstat", hook(VersionedFstat)},
      {"opendir", hook(OpenFolder)},
      {"readdir", hook(ReadFolder)},
      {"closedir", hook(CloseFolder)},
      {"socket", hook(Socket)},
      {"close", hook(Close)},
      {"ioctl", hook(Ioctl)},
  };
  for (const auto& [name, function] : hooks) {
    const size_t length = std::strlen(name);
    if (std::strncmp(symbol, name, length) != 0) continue;
    if (symbol[length] == '\0' || std::strcmp(symbol + length, "64") == 0) return function;
  }
  return nullptr;
}

struct Outcome {
  bool found_verbs = false;
  bool hooked_ioctl = false;
  bool protection_failed = false;
};

// The parts of one loaded library that rewriting needs.
class Library {
 public:
  explicit Library(const dl_phdr_info& info) : base_(info.dlpi_addr) {
    const uintptr_t page_mask = ~(static_cast<uintptr_t>(getpagesize()) - 1);
    for (const ElfW(Phdr)* header = info.dlpi_phdr; header != info.dlpi_phdr + info.dlpi_phnum; ++header) {
      const uintptr_t start = base_ + header->p_vaddr;
      if (header->p_type == PT_GNU_RELRO) {
        sealed_start_ = start & page_mask;
        sealed_bytes_ = ((start + header->p_memsz) & page_mask) - sealed_start_;
      }
      if (header->p_type != PT_DYNAMIC) continue;
      for (auto* entry = reinterpret_cast<const ElfW(Dyn)*>(start); entry->d_tag != DT_NULL; ++entry) {
        if (entry->d_tag > 0 && entry->d_tag < DT_NUM) tags_[entry->d_tag] = entry->d_un.d_val;
      }
    }
  }

  void Rewrite(Outcome& outcome) const {
    if (!Protect(PROT_READ | PROT_WRITE)) {
      outcome.protection_failed = true;
      return;
    }
    RewriteTable(DT_JMPREL, DT_PLTRELSZ, outcome);
    RewriteTable(DT_RELA, DT_RELASZ, outcome);
    if (!Protect(PROT_READ)) outcome.protection_failed = true;
  }

 private:
  bool Protect(int protection) const {
    return sealed_bytes_ == 0 || mprotect(reinterpret_cast<void*>(sealed_start_), sealed_bytes_, protection) == 0;
  }

  // glibc relocates the dynamic section in place, and other loaders do not.
  template <typename T>
  const T* Table(int tag) const {
    return reinterpret_cast<const T*>(tags_[tag] < base_ ? base_ + tags_[tag] : tags_[tag]);
  }

  void RewriteTable(int table_tag, int size_tag, Outcome& outcome) const {
    for (size_t index = 0; index < tags_[size_tag] / sizeof(ElfW(Rela)); ++index) {
      const ElfW(Rela)& relocation = Table<ElfW(Rela)>(table_tag)[index];
      const auto type = static_cast<uint32_t>(ELF64_R_TYPE(relocation.r_info));
      if (type != kCallSlot && type != kDataSlot) continue;
      const char* name = Table<char>(DT_STRTAB) + Table<ElfW(Sym)>(DT_SYMTAB)[ELF64_R_SYM(relocation.r_info)].st_name;
      void* hook = HookFor(name);
      if (hook == nullptr) continue;
      __atomic_store_n(reinterpret_cast<void**>(base_ + relocation.r_offset), hook, __ATOMIC_RELEASE);
      outcome.hooked_ioctl |= std::strcmp(name, "ioctl") == 0;
    }
  }

  const uintptr_t base_;
  uintptr_t tags_[DT_NUM] = {};
  uintptr_t sealed_start_ = 0;
  size_t sealed_bytes_ = 0;
};

int Visit(dl_phdr_info* info, size_t, void* data) {
  Outcome& outcome = *static_cast<Outcome*>(data);
  const bool is_verbs = std::strstr(info->dlpi_name, "/libibverbs.so") != nullptr;
  outcome.found_verbs |= is_verbs;
  if (is_verbs || std::strstr(info->dlpi_name, "/libnl-3.so") != nullptr) Library(*info).Rewrite(outcome);
  return 0;
}

}  // namespace

const char* RewriteImportSlots() {
  static std::mutex mutex;
  static bool done = false;
  const std::lock_guard<std::mutex> lock(mutex);
  if (done) return nullptr;
  // This reference is never given back, so the library cannot be unloaded and come back without its hooks.
  if (dlopen("libibverbs.so.1", RTLD_LAZY | RTLD_NOLOAD) == nullptr) return "libibverbs is not loaded";
  Outcome outcome;
  dl_iterate_phdr(Visit, &outcome);
  if (outcome.protection_failed) return "the import slots of libibverbs cannot be made writable";
  if (!outcome.found_verbs || !outcome.hooked_ioctl) return "this build of libibverbs does not import ioctl";
  done = true;
  return nullptr;
}

}  // namespace wqekit::nic
