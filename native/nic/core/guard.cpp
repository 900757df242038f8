#include "nic/core/guard.h"

#include <setjmp.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstring>

#include "nic/core/signals.h"
#include "nic/core/valgrind.h"

// Present only under ThreadSanitizer, which cannot see the doorbells and owner bits that order a card's accesses.
extern "C" {
#define WQEKIT_SANITIZER_HOOK __attribute__((weak, visibility("default")))
WQEKIT_SANITIZER_HOOK void AnnotateIgnoreWritesBegin(const char* file, int line);
WQEKIT_SANITIZER_HOOK void AnnotateIgnoreWritesEnd(const char* file, int line);
}

namespace wqekit::nic {
namespace {

struct Frame {
  sigjmp_buf resume;
  const void* volatile fault_address;
};

// The default TLS model may allocate on first use, which a signal handler must not.
__attribute__((tls_model("initial-exec"))) thread_local Frame* active_frame = nullptr;

bool OnFault(siginfo_t& info, ucontext_t& context) {
  Frame* frame = active_frame;
  if (frame == nullptr) return false;
  frame->fault_address = info.si_addr;
  // A handler installed after ours may have passed the signal on with it blocked, and the next fault would be fatal.
  pthread_sigmask(SIG_SETMASK, &context.uc_sigmask, nullptr);
  siglongjmp(frame->resume, 1);
}

bool Contains(Payload payload, const void* address) {
  return std::any_of(payload.begin(), payload.end(), [address](const Span& span) {
    return reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(span.data) < span.size;
  });
}

// ThreadSanitizer's own atomic store would hold a lock, and a fault would never give it back.
__attribute__((no_sanitize("thread"))) void CopyInOrder(uint8_t* target, const uint8_t* source, size_t bytes) {
  const uint8_t last = source[bytes - 1];
  std::memmove(target, source, bytes - 1);
  __atomic_store_n(target + bytes - 1, last, __ATOMIC_RELEASE);
}

void CopySpans(Payload target, Payload source) {
  const Span* to = target.begin();
  const Span* from = source.begin();
  size_t to_offset = 0;
  size_t from_offset = 0;
  while (to != target.end() && from != source.end()) {
    const size_t bytes = std::min(to->size - to_offset, from->size - from_offset);
    if (bytes != 0) CopyInOrder(to->data + to_offset, from->data + from_offset, bytes);
    to_offset += bytes;
    from_offset += bytes;
    if (to_offset == to->size) {
      ++to;
      to_offset = 0;
    }
    if (from_offset == from->size) {
      ++from;
      from_offset = 0;
    }
  }
}

template <typename Touch>
bool TouchEachPage(Payload payload, Touch touch) {
  return Guarded([=] {
    constexpr size_t kSmallestPage = 4096;
    for (const Span& span : payload) {
      for (size_t offset = 0; offset < span.size; offset += kSmallestPage) touch(span.data + offset);
      if (span.size != 0) touch(span.data + span.size - 1);
    }
  });
}

}  // namespace

void InstallGuard() {
  AddSignalHandler(SIGSEGV, OnFault);
  AddSignalHandler(SIGBUS, OnFault);
}

bool RunGuarded(void (*body)(void*), void* argument, const void** fault_address) {
  Frame frame;
  Frame* const outer = active_frame;
  volatile bool finished = false;
  const bool sanitized = AnnotateIgnoreWritesBegin != nullptr;
  if (sanitized && outer == nullptr) AnnotateIgnoreWritesBegin(__FILE__, __LINE__);
  if (sigsetjmp(frame.resume, 0) == 0) {
    active_frame = &frame;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    body(argument);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    finished = true;
  } else if (fault_address != nullptr) {
    *fault_address = frame.fault_address;
  }
  active_frame = outer;
  // A jump out of a signal handler has ended the sanitizer's ignoring already, for an outer guard too.
  if (sanitized && finished && outer == nullptr) AnnotateIgnoreWritesEnd(__FILE__, __LINE__);
  if (sanitized && !finished && outer != nullptr) AnnotateIgnoreWritesBegin(__FILE__, __LINE__);
  return finished;
}

bool GuardedCopy(void* target, const void* source, size_t bytes) {
  if (bytes == 0) return true;
  return target != nullptr && source != nullptr && Guarded([=] { std::memmove(target, source, bytes); });
}

bool IsMapped(uint64_t address, uint64_t bytes) {
  const uint64_t slack = address % static_cast<uint64_t>(getpagesize());
  if (address == slack || address + bytes < address || bytes > INT64_MAX) return false;
  // The rest of the first page may be memory that the program has freed, or never set.
  const valgrind::Unwatched unwatched;
  return msync(HostPointer(address - slack), bytes + slack, MS_ASYNC) == 0;
}

bool IsReadable(Payload payload) {
  return TouchEachPage(payload, [](const volatile uint8_t* byte) { (void)*byte; });
}

bool IsWritable(Payload payload) {
  return TouchEachPage(payload, [](volatile uint8_t* byte) {
    uint8_t value = *byte;
    __atomic_compare_exchange_n(byte, &value, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  });
}

CopyResult Copy(Payload target, Payload source) {
  const void* fault = nullptr;
  if (Guarded([=] { CopySpans(target, source); }, &fault)) return CopyResult::kDone;
  // One address can be on both sides, and be readable but not writable.
  // An address that the processor cannot even map is reported as null.
  return (fault == nullptr || Contains(source, fault)) && !IsReadable(source) ? CopyResult::kSourceFault
                                                                              : CopyResult::kTargetFault;
}

}  // namespace wqekit::nic
