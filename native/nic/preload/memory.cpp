// Notes memory that the program gives back, so that the watcher can tell when a key has outlived its pages.
#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdarg>
#include <cstring>

#include "nic/preload/hook.h"
#include "nic/watch/unmappings.h"

// The C library's own note of where its heap ends. Calling sbrk would reach other libraries' hooks.
extern "C" __attribute__((weak, visibility("default"))) void* __curbrk;

namespace {

using wqekit::nic::watch::CountRegistrations;

// No call that reaches beyond this succeeds.
constexpr uintptr_t kAddressLimit = uintptr_t{1} << 56;

uintptr_t RoundUp(uintptr_t value) {
  const auto page = static_cast<uintptr_t>(getpagesize());
  return (value + page - 1) / page * page;
}

// Is made before a call that may unmap, so that a region which another thread registers at once is not blamed.
class Call {
 public:
  void Unmapped(const void* start, size_t length, bool is_discard = false) const {
    if (registrations_ == 0 || length == 0) return;
    wqekit::nic::watch::NoteUnmapping(
        {reinterpret_cast<uintptr_t>(start), RoundUp(length), registrations_, pthread_self(), is_discard});
  }

 private:
  const uint64_t registrations_ = CountRegistrations();
};

// Another allocator's blocks have no such header, and it unmaps them through the hooks below.
bool allocates_with_glibc = false;

// glibc unmaps through calls that no hook can reach. It does so for a block that has a mapping of its own, which the
// two words before the block describe, and when the top of its heap falls free.
class Release : Call {
 public:
  explicit Release(void* block) {
    constexpr size_t kIsMapped = 2, kFlags = 7;
    size_t header[2];
    char* const chunk = static_cast<char*>(block) - sizeof header;
    std::memcpy(header, chunk, sizeof header);
    if (!(header[1] & kIsMapped)) return;
    mapping_ = chunk - header[0];
    length_ = header[0] + (header[1] & ~kFlags);
  }

  static bool IsWatched(const void* block) {
    return allocates_with_glibc && block != nullptr && CountRegistrations() != 0;
  }

  void End(bool block_has_gone) const {
    if (block_has_gone) Unmapped(mapping_, length_);
    const uintptr_t heap_end = HeapEnd();
    if (heap_end < heap_end_) Unmapped(reinterpret_cast<void*>(heap_end), heap_end_ - heap_end);
  }

 private:
  __attribute__((no_sanitize("thread"))) static uintptr_t HeapEnd() {
    return RoundUp(reinterpret_cast<uintptr_t>(__curbrk));
  }

  const uintptr_t heap_end_ = HeapEnd();
  void* mapping_ = nullptr;
  size_t length_ = 0;
};

// dlsym may itself call free.
__attribute__((tls_model("initial-exec"))) thread_local bool is_finding_free = false;
void (*real_free)(void*) = nullptr;

void FindFree() {
  is_finding_free = true;
  __atomic_store_n(&real_free, reinterpret_cast<void (*)(void*)>(dlsym(RTLD_NEXT, "free")), __ATOMIC_RELAXED);
  is_finding_free = false;
}

bool IsInGlibc(void* function) {
  Dl_info one;
  Dl_info other;
  void* const landmark = dlsym(RTLD_NEXT, "gnu_get_libc_version");
  return dladdr(function, &one) && dladdr(landmark, &other) && one.dli_fbase == other.dli_fbase;
}

__attribute__((constructor)) void FindAllocator() {
  FindFree();
  allocates_with_glibc = &__curbrk != nullptr && IsInGlibc(reinterpret_cast<void*>(real_free));
}

}  // namespace

HOOK(void, free, (void* block)) {
  if (__atomic_load_n(&real_free, __ATOMIC_RELAXED) == nullptr) {
    if (is_finding_free) return;
    FindFree();
  }
  if (!Release::IsWatched(block)) return real_free(block);
  const Release release(block);
  real_free(block);
  release.End(true);
}

HOOK(void*, realloc, (void* block, size_t bytes)) {
  if (!Release::IsWatched(block)) return REAL(realloc)(block, bytes);
  const Release release(block);
  void* const result = REAL(realloc)(block, bytes);
  release.End(result != block && (result != nullptr || bytes == 0));
  return result;
}

HOOK(int, munmap, (void* start, size_t length)) {
  // First, so that the watcher knows before a peer's request can find the memory gone.
  const auto address = reinterpret_cast<uintptr_t>(start);
  if (address == RoundUp(address) && length <= kAddressLimit - std::min(address, kAddressLimit))
    Call().Unmapped(start, length);
  return REAL(munmap)(start, length);
}

#define MMAP_HOOK(name)                                                                                      \
  HOOK(void*, name, (void* start, size_t length, int protection, int flags, int descriptor, off_t offset)) { \
    const Call call;                                                                                         \
    void* const result = REAL(name)(start, length, protection, flags, descriptor, offset);                   \
    if (result != MAP_FAILED && (flags & MAP_FIXED)) call.Unmapped(start, length);                           \
    return result;                                                                                           \
  }

MMAP_HOOK(mmap)
MMAP_HOOK(mmap64)

HOOK(void*, mremap, (void* start, size_t length, size_t new_length, int flags, ...)) {
  va_list rest;
  va_start(rest, flags);
  void* const target = flags & MREMAP_FIXED ? va_arg(rest, void*) : nullptr;
  va_end(rest);
  const Call call;
  void* const result = REAL(mremap)(start, length, new_length, flags, target);
  if (result == MAP_FAILED) return result;
  if (target != nullptr) call.Unmapped(target, new_length);
  const size_t kept = result == start ? RoundUp(new_length) : 0;
  if (kept < length) call.Unmapped(static_cast<char*>(start) + kept, length - kept);
  return result;
}

HOOK(int, madvise, (void* start, size_t length, int advice)) {
  const Call call;
  const int result = REAL(madvise)(start, length, advice);
  if (result == 0 && advice == MADV_DONTNEED) call.Unmapped(start, length, true);
  return result;
}
