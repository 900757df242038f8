// The calls that the program makes on descriptors that are ours.
#include "nic/system/descriptors.h"

#include <linux/netlink.h>

#include <atomic>
#include <string>

#include "nic/kernel/commands/commands.h"
#include "nic/nic.h"
#include "nic/system/cm/commands.h"
#include "nic/system/intercept.h"
#include "nic/system/netlink/devices.h"

namespace wqekit::nic::intercept {
namespace {

// Linux's own default bound on descriptor numbers. Only the pages of the table that are written take memory.
constexpr unsigned kMaxDescriptors = 1 << 20;
constexpr size_t kMaxRequestBytes = 1 << 16;

// The inode of each descriptor whose writes we serve, or 0. A close leaves the entry, since the child of a vfork
// shares this table and not the descriptors.
std::atomic<uint32_t> served_inodes[kMaxDescriptors];
std::atomic<bool> has_opened_nodes{false};

int Serve(Descriptor descriptor) {
  const std::optional<FileId> id = FileIdOf(descriptor.get());
  if (!id) Fail(errno);
  Require(static_cast<unsigned>(descriptor.get()) < kMaxDescriptors, EMFILE);
  served_inodes[descriptor.get()] = static_cast<uint32_t>(id->inode);
  return descriptor.Release();
}

enum class Served { kNo, kCmChannel, kNetlink };

Served HowServed(int descriptor) {
  if (static_cast<unsigned>(descriptor) >= kMaxDescriptors) return Served::kNo;
  uint32_t inode = served_inodes[descriptor].load(std::memory_order_relaxed);
  if (inode == 0 || DeviceLock::held_by_this_thread()) return Served::kNo;
  struct stat status;
  if (StatDescriptor(descriptor, status) && static_cast<uint32_t>(status.st_ino) == inode) {
    if (EventFile::IsMarked(status)) return Served::kCmChannel;
    if (S_ISSOCK(status.st_mode)) return Served::kNetlink;
  }
  // The number now belongs to another file.
  served_inodes[descriptor].compare_exchange_strong(inode, 0);
  return Served::kNo;
}

template <typename Result>
bool Finish(int error, Result value, Result& result) {
  if (error != 0) errno = error;
  result = error == 0 ? value : -1;
  return true;
}

bool SendToNetlink(int descriptor, const msghdr* user_message, ssize_t& result) {
  std::string requests;
  const int error = ErrorUnderLock([&] {
    InstallGuard();
    msghdr message;
    Require(GuardedCopy(&message, user_message, sizeof message), EFAULT);
    for (size_t index = 0; index < message.msg_iovlen; ++index) {
      iovec part;
      Require(GuardedCopy(&part, message.msg_iov + index, sizeof part), EFAULT);
      const size_t start = requests.size();
      Require(part.iov_len <= kMaxRequestBytes - start, EMSGSIZE);
      requests.resize(start + part.iov_len);
      Require(GuardedCopy(requests.data() + start, part.iov_base, part.iov_len), EFAULT);
    }
    netlink::Answer(descriptor, requests);
  });
  return Finish(error, static_cast<ssize_t>(requests.size()), result);
}

[[noreturn]] void RefuseForeignContext(void* user_header) {
  if (Command(user_header).method() == MethodId(UVERBS_OBJECT_DEVICE, UVERBS_METHOD_QUERY_CONTEXT))
    RefuseForeignImport();
  Fail(EOPNOTSUPP);
}

}  // namespace

int OpenNode(const VirtualFile& node) {
  has_opened_nodes = true;
  return node.kind == VirtualFile::Kind::kCmNode ? Serve(cm::OpenChannel()) : Nic::Get().OpenContext(*node.card);
}

void DescribeAsNode(struct stat* status, uint32_t slot) {
  status->st_mode = S_IFCHR | S_IRUSR | S_IWUSR;
  status->st_rdev = DeviceNumberOf(slot);
  status->st_size = 0;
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
    if (Link* link = nic.engine.link()) link->ExpectCallers();
    if (!nic.thread.stepped()) nic.engine.RunPass();
    error = RunCommand(*context, argument);
    nic.thread.Wake();
  });
  if (failure != 0) error = failure;
  if (error != 0) errno = error;
  result = error == 0 ? 0 : -1;
  return true;
}

bool Socket(int domain, int type, int protocol, int& result) {
  if (domain != AF_NETLINK || protocol != NETLINK_RDMA || DeviceLock::held_by_this_thread()) return false;
  int opened = -1;
  const int error = ErrorUnderLock([&] { opened = Serve(netlink::OpenSocket(type)); });
  return Finish(error, opened, result);
}

bool Write(int descriptor, const void* bytes, size_t count, ssize_t& result) {
  const Served served = HowServed(descriptor);
  if (served == Served::kNo) return false;
  if (served == Served::kCmChannel) {
    return Finish(cm::RunCommand(descriptor, bytes, count), static_cast<ssize_t>(count), result);
  }
  iovec part{const_cast<void*>(bytes), count};
  msghdr message{};
  message.msg_iov = &part;
  message.msg_iovlen = 1;
  return SendToNetlink(descriptor, &message, result);
}

bool SendMessage(int descriptor, const msghdr* message, ssize_t& result) {
  return HowServed(descriptor) == Served::kNetlink && SendToNetlink(descriptor, message, result);
}

int Fstat(int descriptor, struct stat* status) {
  if (descriptor < 0) errno = EBADF;
  if (!StatDescriptor(descriptor, *status)) return -1;
  if (const std::optional<uint32_t> slot = CardSlotOf(*status)) DescribeAsNode(status, *slot);
  if (HowServed(descriptor) == Served::kCmChannel) DescribeAsNode(status, kMaxCards);
  return 0;
}

int Close(int descriptor, int (*real_close)(int)) {
  ForgetFolder(descriptor);
  if (!has_opened_nodes || DeviceLock::held_by_this_thread()) return real_close(descriptor);
  const int saved_errno = errno;
  struct stat status;
  // Programs close pipes in signal handlers and after vfork, where the lock is out of bounds. Ours carry a mark.
  const bool ours = StatDescriptor(descriptor, status) && (CardSlotOf(status) || EventFile::IsMarked(status));
  errno = saved_errno;
  const int result = real_close(descriptor);
  if (!ours) return result;
  ErrorUnderLock([&] {
    Nic::Get().ReleaseIfAbandoned({status.st_dev, status.st_ino});
    cm::ReleaseIfAbandoned({status.st_dev, status.st_ino});
  });
  return result;
}

}  // namespace wqekit::nic::intercept
