#include "nic/core/sites.h"

#include <link.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <unwind.h>

#include <climits>

#include "nic/core/observer.h"

namespace wqekit::nic {
namespace {

// Counts our own frames and rdma-core's too.
constexpr size_t kMaxFrames = 32;
// A program that starts threads without end must not make us grow without end.
constexpr size_t kMaxSites = 1 << 16;

struct Stack {
  uintptr_t skips_until;
  size_t count = 0;
  // The first word is the thread.
  uintptr_t words[1 + kMaxFrames];
};

_Unwind_Reason_Code AddFrame(_Unwind_Context* context, void* data) {
  Stack& stack = *static_cast<Stack*>(data);
  int is_interrupted = 0;
  const uintptr_t address = _Unwind_GetIPInfo(context, &is_interrupted);
  if (address == stack.skips_until) stack.skips_until = 0;
  if (stack.skips_until != 0 || address == 0) return _URC_NO_REASON;
  // A return address may already belong to the next line.
  stack.words[++stack.count] = is_interrupted ? address : address - 1;
  return stack.count == kMaxFrames ? _URC_END_OF_STACK : _URC_NO_REASON;
}

// The loader gives the executable no name, and a library the one that it was asked for, which may be relative.
std::string PathOf(const char* module) {
  char path[PATH_MAX];
  return realpath(module[0] == '\0' ? "/proc/self/exe" : module, path) != nullptr ? path : module;
}

Site::Frame Locate(uintptr_t address) {
  const auto visit = [](dl_phdr_info* module, size_t, void* data) {
    Site::Frame& frame = *static_cast<Site::Frame*>(data);
    const uintptr_t offset = frame.offset - module->dlpi_addr;
    for (const ElfW(Phdr)* part = module->dlpi_phdr; part != module->dlpi_phdr + module->dlpi_phnum; ++part) {
      if (part->p_type != PT_LOAD || offset - part->p_vaddr >= part->p_memsz) continue;
      frame = {PathOf(module->dlpi_name), offset};
      return 1;
    }
    return 0;
  };
  Site::Frame frame{"", address};
  dl_iterate_phdr(visit, &frame);
  return frame;
}

}  // namespace

uint32_t Sites::Capture(uintptr_t interrupted_at) {
  Stack stack;
  stack.skips_until = interrupted_at;
  stack.words[0] = static_cast<uintptr_t>(syscall(SYS_gettid));
  _Unwind_Backtrace(AddFrame, &stack);
  if (stack.count == 0 && interrupted_at != 0) stack.words[++stack.count] = interrupted_at;
  std::string key(reinterpret_cast<const char*>(stack.words), (1 + stack.count) * sizeof(uintptr_t));
  if (const auto known = numbers_.find(key); known != numbers_.end()) return known->second;
  if (numbers_.size() == kMaxSites) return 0;

  char name[16] = {};
  prctl(PR_GET_NAME, name);
  Site site{static_cast<uint32_t>(numbers_.size() + 1), static_cast<int>(stack.words[0]), name, {}};
  for (size_t frame = 1; frame <= stack.count; ++frame) site.frames.push_back(Locate(stack.words[frame]));
  numbers_.emplace(std::move(key), site.number);
  observers_.Tell(&Observer::OnSite, site);
  return site.number;
}

}  // namespace wqekit::nic
