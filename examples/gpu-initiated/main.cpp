// Posts as GPU kernels do in NVSHMEM, DeepEP and DOCA GPUNetIO, but from CPU threads. One process puts messages into
// another and signals them, first over RC and then over DC. Name a bug from bugs.h to plant it.
//
//   c++ -std=c++17 -O2 -pthread -o gpu-initiated main.cpp -libverbs -lmlx5
//   wqekit run --check -- ./gpu-initiated [--port N] [--messages N] [--patience MS] [--bug NAME]
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <memory>

#include "device.h"
#include "host.h"

namespace {

using devx::Host;
using devx::Must;

constexpr uint32_t kThreads = 8;
// One signal follows this many puts.
constexpr uint32_t kBatch = 15;
// For each thread and transport. On RC that is 66,560 blocks in all, which takes the 16-bit counters round.
constexpr uint32_t kMaxMessages = 520 * kBatch;
constexpr uint32_t kLogBlocks = 8;
constexpr size_t kUmemBytes = 16 * Host::kPageBytes;
constexpr uint8_t kSignaled = MLX5_WQE_CTRL_CQ_UPDATE;

// One thread's memory for one transport. Both processes have the same layout, as on a symmetric heap.
struct Mailbox {
  uint64_t messages[kMaxMessages];
  uint64_t signal;
  // The last message, fetched back by the sender and put again.
  uint64_t echo;
  uint64_t fetched;
};
struct Heap {
  Mailbox mailboxes[2][kThreads];
} heap;

uint32_t messages = kMaxMessages;

uint64_t MessageOf(uint32_t thread, uint32_t number) { return uint64_t{thread + 1} << 32 | number; }

// What the processes tell each other.
struct Details {
  ibv_ah_attr address;
  uint32_t rc_qpn, dct_number, key;
  uint64_t heap;
};

template <typename T>
T Exchange(int socket, T own) {
  Must(send(socket, &own, sizeof own, MSG_NOSIGNAL) == sizeof own, "the peer has gone");
  Must(recv(socket, &own, sizeof own, MSG_WAITALL) == sizeof own, "the peer has gone");
  return own;
}

struct Queue {
  devx::Object qp, cq;
  SendQueue::Setup setup;
};

Queue MakeQueue(Host& host, devx::Service service) {
  constexpr size_t kRingBytes = MLX5_SEND_WQE_BB << kLogBlocks;
  const devx::Place entry = host.Allocate(sizeof(mlx5_cqe64));
  devx::Place ring = host.Allocate(kRingBytes);
  if (Planted("small-umem")) ring.ring = kUmemBytes - Host::kPageBytes;
  auto* cqe = static_cast<mlx5_cqe64*>(std::memset(host.memory + entry.ring, 0xff, sizeof(mlx5_cqe64)));
  const uint32_t uar = host.uar->page_id;
  const devx::Object cq = host.Create(
      devx::CreateCq(entry, 0, uar, host.eqn).Set(devx::cq::kCollapsed, 1).Set(devx::cq::kIgnoreOverrun, 1));
  const devx::Object qp = host.Create(devx::CreateQp(service, ring, kLogBlocks, uar, host.pdn, cq.number));
  const mlx5dv_devx_uar* page = host.uar;
  if (Planted("wrong-uar")) page = Must(mlx5dv_devx_alloc_uar(host.context, MLX5DV_UAR_ALLOC_TYPE_NC), "a second UAR");
  auto* record = reinterpret_cast<uint32_t*>(host.memory + ring.record);
  auto* doorbell = static_cast<uint64_t*>(page->reg_addr);
  return {qp, cq, {qp.number, host.memory + ring.ring, 1 << kLogBlocks, record, doorbell, cqe, nullptr}};
}

// What each thread of a kernel would do.
class Sender {
 public:
  Sender(uint32_t own_key, const Details& peer) : own_key_(own_key), peer_(peer) {}

  void Run(SendQueue& queue, SendQueue& other_queue, Mailbox& box, uint32_t thread) const {
    for (uint32_t first = 0; first < messages; first += kBatch) {
      const uint32_t count = std::min(kBatch, messages - first);
      uint64_t* sources = box.messages + (Planted("source-reused") ? 0 : first);
      for (uint32_t lane = 0; lane < count; ++lane) sources[lane] = MessageOf(thread, first + lane);
      const auto put = [&](uint64_t& index, uint8_t flags) {
        for (uint32_t lane = 0; lane < count; ++lane) {
          Put(queue, index, lane == count - 1 ? flags : 0, sources[lane], box.messages[first + lane]);
        }
      };
      if (Planted("signal-on-other-qp")) {
        Post(queue, count, put);
        Post(other_queue, 1, [&](uint64_t& index, uint8_t flags) { Signal(other_queue, index, flags, box, count); });
        continue;
      }
      Post(queue, count + 1, [&](uint64_t& index, uint8_t flags) {
        put(index, 0);
        Signal(queue, index, flags, box, count);
      });
    }
    queue.AwaitCompletion(Echo(queue, box));
  }

 private:
  Range Own(const uint64_t& word) const { return {reinterpret_cast<uintptr_t>(&word), own_key_, sizeof word}; }
  Range Peers(const uint64_t& word) const {
    return {peer_.heap + (Own(word).address - reinterpret_cast<uintptr_t>(&heap)), peer_.key, sizeof word};
  }

  void Put(SendQueue& queue, uint64_t& index, uint8_t flags, const uint64_t& source, const uint64_t& target) const {
    queue.Transfer(index, MLX5_OPCODE_RDMA_WRITE, flags, Own(source), Peers(target));
  }

  void Signal(SendQueue& queue, uint64_t& index, uint8_t flags, const Mailbox& box, uint32_t count) const {
    queue.FetchAdd(index, flags, Own(box.fetched), Peers(box.signal), count);
  }

  // `write` stores the messages, the last with the flags that it is given. Returns the index after them.
  template <typename Write>
  static uint64_t Post(SendQueue& queue, uint32_t count, Write write, uint32_t other_blocks = 0) {
    // A CQE names a WQE's first block, so only a WQE of one block can say that everything up to the end is done.
    const bool ends_with_nop = queue.message_blocks() > 1 && !Planted("no-nop");
    const uint64_t first = queue.Reserve(count * queue.message_blocks() + other_blocks + ends_with_nop);
    uint64_t index = first;
    write(index, ends_with_nop ? 0 : kSignaled);
    if (ends_with_nop) queue.Nop(index, kSignaled);
    queue.Submit(first, index);
    return index;
  }

  // The fenced DUMP waits for the get. On a GPU its read also makes the result visible to the kernel.
  uint64_t Echo(SendQueue& queue, Mailbox& box) const {
    const auto write = [&](uint64_t& index, uint8_t flags) {
      queue.Transfer(index, MLX5_OPCODE_RDMA_READ, 0, Own(box.echo), Peers(box.messages[messages - 1]));
      if (!Planted("no-fence")) queue.Dump(index, MLX5_WQE_CTRL_FENCE, {Own(box.echo).address, own_key_, 1});
      Put(queue, index, flags, box.echo, box.echo);
    };
    return Post(queue, 2, write, !Planted("no-fence"));
  }

  const uint32_t own_key_;
  const Details peer_;
};

void Send(const Sender& sender, SendQueue (&queues)[2]) {
  for (const int transport : {0, 1}) {
    std::vector<std::thread> threads;
    for (uint32_t thread = 0; thread < kThreads; ++thread) {
      threads.emplace_back([&, transport, thread] {
        sender.Run(queues[transport], queues[1 - transport], heap.mailboxes[transport][thread], thread);
      });
    }
    for (std::thread& thread : threads) thread.join();
  }
}

void Expect(const uint64_t& word, uint32_t thread, uint32_t number) {
  if (__atomic_load_n(&word, __ATOMIC_RELAXED) == MessageOf(thread, number)) return;
  std::fprintf(stderr, "message %u of thread %u is wrong, although its signal has come\n", number, thread);
  _exit(2);
}

// Looks at each message as soon as its signal has come.
void Receive(const Mailbox (&boxes)[kThreads]) {
  uint32_t seen[kThreads] = {};
  const auto look = [&] {
    bool has_news = false;
    for (uint32_t thread = 0; thread < kThreads; ++thread) {
      const uint64_t signal = __atomic_load_n(&boxes[thread].signal, __ATOMIC_ACQUIRE);
      for (uint32_t& number = seen[thread]; number < signal; ++number, has_news = true) {
        Expect(boxes[thread].messages[number], thread, number);
      }
    }
    return has_news;
  };
  while (*std::min_element(seen, seen + kThreads) < messages) Await("a signal", look);
  for (uint32_t thread = 0; thread < kThreads; ++thread) {
    Await("an echo", [&] { return __atomic_load_n(&boxes[thread].echo, __ATOMIC_ACQUIRE) != 0; });
    Expect(boxes[thread].echo, thread, messages - 1);
  }
}

void Run(uint8_t port, int socket, bool is_sender) {
  constexpr int kAccess =
      IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC;
  Host host(port, kUmemBytes);
  const ibv_mr* region = Must(ibv_reg_mr(host.pd, &heap, sizeof heap, kAccess), "ibv_reg_mr");
  const Queue rc = MakeQueue(host, devx::kRc);
  Queue dci = MakeQueue(host, devx::kDci);
  // A DC target must have a receive queue and a CQ, although puts use neither.
  const devx::Object rmp = host.Create(devx::CreateRmp(host.Allocate(Host::kPageBytes), 4, host.pdn));
  const devx::Object cq = host.Create(devx::CreateCq(host.Allocate(Host::kPageBytes), 4, host.uar->page_id, host.eqn));
  const devx::Object dct = host.Create(devx::CreateDct(host.pdn, cq.number, rmp.number, port, host.is_roce()));

  const Details peer = Exchange(
      socket, Details{host.Address(), rc.qp.number, dct.number, region->rkey, reinterpret_cast<uintptr_t>(&heap)});
  mlx5_wqe_av route = host.RouteTo(peer.address);
  host.Connect(rc.qp, peer.rc_qpn, route);
  host.Connect(dci.qp, 0, route);
  route.key.dc_key = htobe64(devx::kDcKey);
  route.dqp_dct = htobe32(peer.dct_number | MLX5_EXTENDED_UD_AV);
  dci.setup.route = &route;
  Exchange(socket, true);

  if (is_sender) {
    SendQueue queues[] = {SendQueue(rc.setup), SendQueue(dci.setup)};
    Send(Sender(region->lkey, peer), queues);
  } else {
    for (const auto& boxes : heap.mailboxes) Receive(boxes);
    std::printf("%u messages arrived over RC, and as many over DC\n", kThreads * messages);
  }
  Exchange(socket, true);
  for (const devx::Object& object : {dct, cq, rmp, dci.qp, dci.cq, rc.qp, rc.cq}) {
    Must(mlx5dv_devx_obj_destroy(object.handle) == 0, "mlx5dv_devx_obj_destroy");
  }
  Must(mlx5dv_devx_umem_dereg(host.umem) == 0, "mlx5dv_devx_umem_dereg");
}

[[noreturn]] void Usage() {
  std::fprintf(stderr,
               "usage: gpu-initiated [--port N] [--messages 1..%u] [--patience MS] [--bug NAME]\nbugs:", kMaxMessages);
  for (const char* bug : kBugs) std::fprintf(stderr, " %s", bug);
  std::fputc('\n', stderr);
  std::exit(64);
}

}  // namespace

int main(int count, char** arguments) {
  uint8_t port = 1;
  if (count % 2 == 0) Usage();
  for (int position = 1; position < count; position += 2) {
    const std::string flag = arguments[position];
    const char* value = arguments[position + 1];
    if (flag == "--port") {
      port = static_cast<uint8_t>(std::atoi(value));
    } else if (flag == "--messages") {
      messages = static_cast<uint32_t>(std::atoi(value));
    } else if (flag == "--patience") {
      patience = std::chrono::milliseconds(std::atoi(value));
    } else if (flag == "--bug") {
      planted = value;
    } else {
      Usage();
    }
  }
  if (messages == 0 || messages > kMaxMessages || std::none_of(std::begin(kBugs), std::end(kBugs), Planted)) Usage();

  int sockets[2];
  Must(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0, "socketpair");
  const pid_t receiver = fork();
  Must(receiver >= 0, "fork");
  const bool is_sender = receiver != 0;
  close(sockets[!is_sender]);
  Run(port, sockets[is_sender], is_sender);
  int status = 0;
  if (is_sender) waitpid(receiver, &status, 0);
  return status == 0 ? 0 : 2;
}
