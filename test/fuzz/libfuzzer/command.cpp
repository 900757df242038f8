// libFuzzer target: any sequence of ioctls on a new context.
// An input is a byte that picks the card, then for each ioctl a CommandHead, and for each of its attributes an
// AttributeHead and any content. The seeds are recorded from libibverbs as it goes through sessions.h.
#include <poll.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/mlx5-abi.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <sanitizer/lsan_interface.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "nic/system/intercept.h"
#include "nic/wqekit_nic.h"
#include "sessions.h"

namespace fuzz {
namespace {

struct CommandHead {
  uint16_t object, method;
  uint8_t attributes;
  // Added to the header's length.
  int8_t length_error;
};

enum Kind : uint8_t { kValue, kInput, kOutput, kBadPointer, kKinds };

struct AttributeHead {
  uint16_t id, length, flags;
  uint8_t kind, unused;
  uint64_t value;
};

using Bytes = std::vector<uint8_t>;
using AttributeName = std::tuple<uint16_t, uint16_t, uint16_t>;

constexpr size_t kMaxCommands = 64;
constexpr size_t kRingBytes = 1 << 20;
// No process has memory here.
constexpr uint64_t kUnmappedBytes = 4096;

// The attributes that libibverbs gave by value. Any other may be an output, and the device would write where it points.
std::set<AttributeName> by_value;
// All rings and doorbell records lie here, before as much again that is not mapped for use.
uint8_t* ring_memory;
// Of the mlx5 card, and of the EFA card.
std::string device_nodes[2];

template <typename T>
void Append(Bytes& bytes, const T* source, size_t size = sizeof(T)) {
  bytes.insert(bytes.end(), reinterpret_cast<const uint8_t*>(source), reinterpret_cast<const uint8_t*>(source) + size);
}

void Record(const ib_uverbs_ioctl_hdr& header, Bytes& seed) {
  const CommandHead head{header.object_id, header.method_id, static_cast<uint8_t>(header.num_attrs), 0};
  Append(seed, &head);
  for (size_t index = 0; index < header.num_attrs; ++index) {
    const ib_uverbs_attr& attribute = header.attrs[index];
    const auto* pointer = reinterpret_cast<const uint8_t*>(attribute.data);
    Kind kind = attribute.len <= sizeof attribute.data ? kValue : kInput;
    if (attribute.flags & UVERBS_ATTR_F_VALID_OUTPUT) kind = kOutput;
    const AttributeHead entry{attribute.attr_id, attribute.len, 0, kind, 0, kind == kValue ? attribute.data : 0};
    Append(seed, &entry);
    if (kind == kInput) Append(seed, pointer, attribute.len);
    const bool may_be_unused_output = attribute.len != 0 && attribute.data >> 40 != 0 && attribute.data >> 48 == 0;
    if (kind == kValue && !may_be_unused_output) by_value.insert({head.object, head.method, entry.id});
  }
}

void RecordSessions(const char* folder) {
  const __lsan::ScopedDisabler sessions_leave_their_objects;
  int number = 0;
  for (const Session& session : Sessions()) {
    Bytes seed{session.is_efa};
    observe_ioctl = [&seed](const void* header, int result) {
      if (result == 0) Record(*static_cast<const ib_uverbs_ioctl_hdr*>(header), seed);
    };
    ibv_context* context = OpenCard(session.is_efa ? "efa_soft0" : "mlx5_soft0");
    device_nodes[session.is_efa] = std::string("/dev/infiniband/") + context->device->dev_name;
    session.run(Must(ibv_alloc_pd(context), "ibv_alloc_pd"));
    observe_ioctl = nullptr;
    ibv_close_device(context);
    if (folder == nullptr) continue;
    FILE* file = Must(std::fopen((std::string(folder) + "/seed-" + std::to_string(number++)).c_str(), "wb"), folder);
    Must(std::fwrite(seed.data(), seed.size(), 1, file) == 1 && std::fclose(file) == 0, folder);
  }
}

class Input {
 public:
  Input(const uint8_t* data, size_t size) : next_(data), left_(size) {}

  bool empty() const { return left_ == 0; }

  // Past the end there are zeros.
  void Take(void* target, size_t size) {
    const size_t taken = std::min(size, left_);
    if (size != 0) std::memset(target, 0, size);
    if (taken != 0) std::memcpy(target, next_, taken);
    next_ += taken;
    left_ -= taken;
  }

  template <typename T>
  T Take() {
    T value;
    Take(&value, sizeof value);
    return value;
  }

 private:
  const uint8_t* next_;
  size_t left_;
};

// A card may write wherever a program says that its rings are, so those addresses are kept off the fuzzer's own memory.
void ConfineRings(const CommandHead& head, Bytes& request) {
  const auto confine = [&request](size_t offset) {
    uint64_t address = 0;
    const size_t given = std::min(sizeof address, request.size() - std::min(offset, request.size()));
    if (given == 0) return;
    std::memcpy(&address, &request[offset], given);
    const bool is_wild = given < sizeof address || address < kUnmappedBytes;
    address = is_wild ? address % kUnmappedBytes : reinterpret_cast<uintptr_t>(ring_memory) + address % kRingBytes;
    std::memcpy(&request[offset], &address, given);
  };
  const bool makes_queue =
      head.object == UVERBS_OBJECT_CQ || head.object == UVERBS_OBJECT_SRQ || head.object == UVERBS_OBJECT_QP;
  const bool may_resize = head.object == UVERBS_OBJECT_DEVICE && head.method == UVERBS_METHOD_INVOKE_WRITE;
  if (makes_queue || may_resize) confine(offsetof(mlx5_ib_create_qp, buf_addr));
  if (makes_queue) confine(offsetof(mlx5_ib_create_qp, db_addr));
  if (head.object == UVERBS_OBJECT_QP) confine(offsetof(mlx5_ib_create_qp, sq_buf_addr));
}

void RunCommand(int descriptor, bool is_efa, Input& input) {
  const auto head = input.Take<CommandHead>();
  // Each buffer has exactly its stated size, so that AddressSanitizer sees any byte beyond.
  std::vector<Bytes> buffers(head.attributes);
  Bytes message;
  ib_uverbs_ioctl_hdr header{};
  header.length = static_cast<uint16_t>(sizeof header + head.attributes * sizeof(ib_uverbs_attr) + head.length_error);
  header.object_id = head.object;
  header.method_id = head.method;
  header.num_attrs = head.attributes;
  Append(message, &header);
  for (Bytes& buffer : buffers) {
    const auto entry = input.Take<AttributeHead>();
    ib_uverbs_attr attribute{entry.id, entry.length, entry.flags, {}, entry.value % kUnmappedBytes};
    const int kind = entry.kind % kKinds;
    const bool fits = entry.length <= sizeof attribute.data;
    const bool holds_rings = entry.id == UVERBS_ATTR_UHW_IN && !is_efa;
    if (kind == kValue && fits && !holds_rings && by_value.count({head.object, head.method, entry.id})) {
      attribute.data = entry.value;
    } else if ((kind == kInput || kind == kOutput) && !(fits && holds_rings)) {
      buffer.resize(entry.length);
      if (kind == kInput) input.Take(buffer.data(), buffer.size());
      if (holds_rings) ConfineRings(head, buffer);
      attribute.data = reinterpret_cast<uintptr_t>(buffer.data());
    }
    Append(message, &attribute);
  }
  ioctl(descriptor, RDMA_VERBS_IOCTL, message.data());
}

std::set<int> OpenDescriptors() {
  constexpr int kMaxDescriptor = 4 * kMaxCommands;
  pollfd all[kMaxDescriptor];
  for (int descriptor = 0; descriptor < kMaxDescriptor; ++descriptor) all[descriptor] = {descriptor, 0, 0};
  poll(all, kMaxDescriptor, 0);
  std::set<int> open;
  for (const pollfd& entry : all) {
    if (!(entry.revents & POLLNVAL)) open.insert(entry.fd);
  }
  return open;
}

void Run(Input input) {
  const bool is_efa = input.Take<uint8_t>() & 1;
  const std::set<int> before = OpenDescriptors();
  const int descriptor = open(device_nodes[is_efa].c_str(), O_RDWR);
  Must(descriptor >= 0, "open");
  for (size_t commands = 0; commands < kMaxCommands && !input.empty(); ++commands)
    RunCommand(descriptor, is_efa, input);
  wqekit_nic_step(0);
  close(descriptor);
  // Event files. The program has their reading ends, and the device closes its own when those go.
  for (const int opened : OpenDescriptors()) {
    if (before.count(opened) == 0 && (fcntl(opened, F_GETFL) & O_ACCMODE) == O_RDONLY) close(opened);
  }
  madvise(ring_memory, kRingBytes, MADV_DONTNEED);
}

}  // namespace
}  // namespace fuzz

extern "C" int LLVMFuzzerInitialize(int*, char***) {
  using namespace fuzz;
  RecordSessions(std::getenv("WQEKIT_FUZZ_SEEDS"));
  // The largest completion ring, of 2^22 entries of 128 bytes, fits in what follows the usable part.
  constexpr size_t kFenceBytes = size_t{1} << 30;
  void* memory = mmap(nullptr, kRingBytes + kFenceBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  Must(memory != MAP_FAILED && mprotect(memory, kRingBytes, PROT_READ | PROT_WRITE) == 0, "mmap");
  ring_memory = static_cast<uint8_t*>(memory);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  fuzz::Run({data, size});
  return 0;
}
