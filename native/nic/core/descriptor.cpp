#include "nic/core/descriptor.h"

#include <fcntl.h>
#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <cerrno>

namespace wqekit::nic {
namespace {

// Linux's default ceiling. Only the pages of `tickets` that are written take memory.
constexpr int kMaxDescriptors = 1 << 20;
// Below 1024, since a larger table makes every fork slower.
constexpr rlim_t kUsualFirstHidden = 512;
// The open file is marked with a signal for O_ASYNC, which none of ours has. Unlike an inode, that also tells our
// eventfd from the program's.
constexpr int kMark = 61;

std::atomic<uint32_t> tickets[kMaxDescriptors];
std::atomic<uint32_t> last_ticket{0};
std::atomic<unsigned> highest_hidden{0};

bool IsMarked(int number) {
  const int callers_errno = errno;
  const bool is_marked = fcntl(number, F_GETSIG) == kMark;
  errno = callers_errno;
  return is_marked;
}

}  // namespace

Descriptor Descriptor::Hidden(int number) {
  Descriptor descriptor(number);
  if (!descriptor.valid()) return descriptor;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const auto first = static_cast<int>(std::min(limit.rlim_cur / 2, kUsualFirstHidden));
  if (Descriptor moved(number < first ? fcntl(number, F_DUPFD_CLOEXEC, first) : -1); moved.valid()) {
    descriptor = std::move(moved);
  }
  if (descriptor.number_ >= kMaxDescriptors || fcntl(descriptor.number_, F_SETSIG, kMark) != 0) return descriptor;
  tickets[descriptor.number_] = descriptor.ticket_ = ++last_ticket;
  highest_hidden = std::max<unsigned>(highest_hidden, descriptor.number_);
  return descriptor;
}

Descriptor::~Descriptor() {
  const int number = get();
  if (number < 0) return;
  if (ticket_ != 0) tickets[number] = 0;
  close(number);
}

bool Descriptor::IsStillOurs() const { return tickets[number_] == ticket_ && IsMarked(number_); }

int FindHiddenDescriptor(unsigned first, unsigned last) {
  for (unsigned number = first; number <= std::min<unsigned>(last, highest_hidden); ++number) {
    if (tickets[number] != 0 && IsMarked(static_cast<int>(number))) return static_cast<int>(number);
  }
  return -1;
}

}  // namespace wqekit::nic
