// Memory that goes away, bytes that make no sense, threads, forks and leaks.
#include <dirent.h>
#include <fcntl.h>
#include <malloc.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <random>
#include <thread>

#include "harness.h"

namespace {

// Unlike munmap, this keeps anything else from being mapped there.
void TakeAway(void* address) { CHECK_EQ(mprotect(address, kPage, PROT_NONE), 0); }

template <typename Body>
int StatusOfChild(Body body) {
  const pid_t child = fork();
  if (child == 0) {
    body();
    _exit(0);
  }
  int status;
  CHECK_EQ(waitpid(child, &status, 0), child);
  return status;
}

size_t EntriesIn(const char* path) {
  DIR* folder = opendir(path);
  size_t count = 0;
  while (readdir(folder) != nullptr) ++count;
  closedir(folder);
  return count;
}

size_t SharedMappings() {
  FILE* maps = std::fopen("/proc/self/maps", "r");
  size_t count = 0;
  for (char line[512]; std::fgets(line, sizeof line, maps) != nullptr;)
    count += std::strstr(line, "wqekit-nic ") != nullptr;
  std::fclose(maps);
  return count;
}

void MakeOneOfEverything() {
  const Pair::OwnContext own{OpenCard()};
  Options options;
  options.depth = 1;
  options.cq_entries = 4;
  options.channel = ibv_create_comp_channel(own.context);
  {
    Pair pair(options, own.context);
    ibv_pd* pd = pair.client.pd;
    pair.client.Post(IBV_WR_RDMA_WRITE, {});
    ibv_alloc_dm_attr memory_attributes{64, 0, 0};
    ibv_dm* memory = ibv_alloc_dm(own.context, &memory_attributes);
    ibv_mr* memory_region = ibv_reg_dm_mr(pd, memory, 0, 64, IBV_ACCESS_ZERO_BASED);
    ibv_srq_init_attr srq_attributes{nullptr, {1, 1, 0}};
    ibv_srq* srq = ibv_create_srq(pd, &srq_attributes);
    ibv_xrcd_init_attr xrcd_attributes{IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, -1, O_CREAT};
    ibv_xrcd* xrcd = ibv_open_xrcd(own.context, &xrcd_attributes);
    ibv_mw* window = ibv_alloc_mw(pd, IBV_MW_TYPE_2);
    mlx5dv_mkey_init_attr key_attributes{pd, MLX5DV_MKEY_INIT_ATTR_FLAGS_INDIRECT, 4};
    mlx5dv_mkey* key = mlx5dv_create_mkey(&key_attributes);
    ibv_ah_attr path = PathTo(own.context, kEthernetPort, true);
    ibv_ah* handle = ibv_create_ah(pd, &path);
    CHECK(memory_region && srq && xrcd && window && key && handle);
    CHECK_EQ(ibv_destroy_ah(handle) | mlx5dv_destroy_mkey(key) | ibv_dealloc_mw(window) | ibv_close_xrcd(xrcd), 0);
    CHECK_EQ(ibv_destroy_srq(srq) | ibv_dereg_mr(memory_region), 0);
    CHECK_EQ(ibv_free_dm(memory), 0);
  }
  CHECK_EQ(ibv_destroy_comp_channel(options.channel), 0);
}

void ExpectNoLeakOver(int rounds) {
  UseDeviceThread();
  // Tables fill up to their resting size first.
  for (int round = 0; round < 100; ++round) MakeOneOfEverything();
  const size_t descriptors = EntriesIn("/proc/self/fd");
  const size_t threads = EntriesIn("/proc/self/task");
  const size_t heap = mallinfo2().uordblks;
  for (int round = 0; round < rounds; ++round) MakeOneOfEverything();
  CHECK_EQ(EntriesIn("/proc/self/fd"), descriptors);
  CHECK_EQ(EntriesIn("/proc/self/task"), threads);
  CHECK_EQ(SharedMappings(), 0);
  // Less than the smallest allocation would add up to, with room for what malloc caches.
  CHECK(mallinfo2().uordblks < heap + 64 * 1024);
}

}  // namespace

SCENARIO(fails_when_registered_memory_has_gone) {
  const struct {
    ibv_wr_opcode opcode;
    bool client_loses;
    ibv_wc_status status;
  } cases[] = {
      {IBV_WR_SEND, true, IBV_WC_LOC_PROT_ERR},
      {IBV_WR_SEND, false, IBV_WC_REM_OP_ERR},
      {IBV_WR_RDMA_WRITE, true, IBV_WC_LOC_PROT_ERR},
      {IBV_WR_RDMA_WRITE, false, IBV_WC_REM_ACCESS_ERR},
      {IBV_WR_RDMA_READ, true, IBV_WC_LOC_PROT_ERR},
      {IBV_WR_RDMA_READ, false, IBV_WC_REM_ACCESS_ERR},
      {IBV_WR_ATOMIC_FETCH_AND_ADD, true, IBV_WC_LOC_PROT_ERR},
      {IBV_WR_ATOMIC_FETCH_AND_ADD, false, IBV_WC_REM_ACCESS_ERR},
  };
  for (const bool on_device_thread : {false, true}) {
    if (on_device_thread) UseDeviceThread();
    for (const auto& [opcode, client_loses, status] : cases) {
      Options options;
      // Small results would then be copied by the library, which has no guard.
      options.signal_all = true;
      Pair pair(options);
      pair.server.Receive({pair.server.Range(0, 8)});
      TakeAway((client_loses ? pair.client : pair.server).bytes);
      pair.client.Post(opcode, {pair.client.Range(0, 8)}, pair.server.Address(), pair.server.mr->rkey);
      CHECK_EQ(Next(pair.client.cq).status, status);
    }
  }
}

SCENARIO(fails_when_a_mapped_file_has_shrunk) {
  Pair pair;
  const int file = memfd_create("shrinks", 0);
  CHECK_EQ(ftruncate(file, kPage), 0);
  CHECK(mmap(pair.client.bytes, kPage, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0) != MAP_FAILED);
  CHECK_EQ(ftruncate(file, 0) | close(file), 0);
  pair.client.Post(IBV_WR_RDMA_WRITE, {pair.client.Range(0, 8)}, pair.server.Address(), pair.server.mr->rkey);
  CHECK_EQ(Next(pair.client.cq).status, IBV_WC_LOC_PROT_ERR);
}

// Crash reporters do this. Theirs blocks the signal while it runs, and the device's handler never returns to it.
SCENARIO(survives_faults_under_a_later_handler_that_passes_them_on) {
  Pair pairs[2];
  static struct sigaction earlier;
  struct sigaction later {};
  later.sa_flags = SA_SIGINFO;
  later.sa_sigaction = [](int signal, siginfo_t* info, void* context) { earlier.sa_sigaction(signal, info, context); };
  CHECK_EQ(sigaction(SIGSEGV, &later, &earlier), 0);
  for (Pair& pair : pairs) {
    void* page = mmap(nullptr, kPage, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ibv_mr* region = ibv_reg_mr(pair.client.pd, page, kPage, 0);
    TakeAway(page);
    const ibv_sge source{reinterpret_cast<uintptr_t>(page), 8, region->lkey};
    pair.client.Post(IBV_WR_RDMA_WRITE, {source}, pair.server.Address(), pair.server.mr->rkey);
    CHECK_EQ(Next(pair.client.cq).status, IBV_WC_LOC_PROT_ERR);
    CHECK_EQ(ibv_dereg_mr(region), 0);
  }
}

SCENARIO(refuses_to_register_memory_that_is_not_mapped) {
  const Pair pair;
  void* page = mmap(nullptr, kPage, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK_EQ(munmap(page, kPage), 0);
  CHECK(ibv_reg_mr(pair.client.pd, page, kPage, 0) == nullptr && errno == EFAULT);
}

SCENARIO(survives_rings_that_have_gone) {
  Pair pair;
  const auto page_of = [](const void* address) {
    return reinterpret_cast<void*>(reinterpret_cast<uintptr_t>(address) / kPage * kPage);
  };
  const auto step_without = [](void* page) {
    TakeAway(page);
    Step();
    CHECK_EQ(mprotect(page, kPage, PROT_READ | PROT_WRITE), 0);
  };
  pair.client.Post(IBV_WR_RDMA_WRITE, {});
  step_without(page_of(pair.client.Rings().sq.buf));
  CHECK_EQ(Next(pair.client.cq).status, IBV_WC_LOC_QP_OP_ERR);
  pair.client.Post(IBV_WR_RDMA_WRITE, {});
  step_without(page_of(&pair.client.Cqe(0)));
  CHECK_EQ(NextEvent(pair.context), IBV_EVENT_CQ_ERR);
  pair.server.Post(IBV_WR_RDMA_WRITE, {});
  step_without(page_of(pair.server.Rings().dbrec));
  CHECK(IsEmpty(pair.server.cq));
}

SCENARIO(leaves_the_programs_own_faults_to_the_program) {
  const auto crash_with = [](void (*handler)(int)) {
    return StatusOfChild([handler] {
      signal(SIGSEGV, handler);
      const Pair pair;
      TakeAway(pair.client.bytes);
      *static_cast<volatile uint8_t*>(pair.client.bytes) = 1;
    });
  };
  CHECK_EQ(WTERMSIG(crash_with(SIG_DFL)), SIGSEGV);
  CHECK_EQ(WEXITSTATUS(crash_with([](int) { _exit(42); })), 42);
}

SCENARIO(survives_any_bytes_in_a_send_ring) {
  std::mt19937 random(1);
  const uint8_t opcodes[] = {0x00, 0x01, 0x08, 0x09, 0x0a, 0x0b, 0x0e, 0x10, 0x11, 0x12, 0x14, 0x15, 0x25, 0x2f};
  for (const ibv_qp_type type : {IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD, IBV_QPT_DRIVER, IBV_QPT_RAW_PACKET}) {
    Options options;
    options.type = type;
    options.port = type == IBV_QPT_RAW_PACKET ? kEthernetPort : kInfiniBandPort;
    Pair pair(options);
    const uint64_t address = pair.client.Address();
    const uint32_t likely[] = {0,           8, 64, MLX5_INLINE_SEG | 8, 18 << 16, pair.client.mr->lkey, High(address),
                               Low(address)};
    for (int round = 0; round < 400; ++round) {
      std::vector<uint32_t> words(random() % 60);
      for (uint32_t& word : words) word = random() % 8 == 0 ? static_cast<uint32_t>(random()) : likely[random() % 8];
      pair.client.PostRaw(opcodes[random() % sizeof opcodes], static_cast<uint8_t>(random() % 10), words);
      CHECK_EQ(Step(WQEKIT_NIC_STEP_EXHAUST_RETRIES), 1);
      CHECK(!IsEmpty(pair.client.cq));
      pair.client.Connect(pair.server.qp->qp_num);
      pair.server.Connect(pair.client.qp->qp_num);
    }
  }
}

SCENARIO(refuses_commands_that_point_nowhere) {
  const Pair pair;
  const int descriptor = pair.context->cmd_fd;
  TakeAway(pair.client.bytes);
  CHECK(ioctl(descriptor, RDMA_VERBS_IOCTL, nullptr) == -1 && errno == EFAULT);
  CHECK(ioctl(descriptor, RDMA_VERBS_IOCTL, pair.client.bytes) == -1 && errno == EFAULT);
  auto* header = reinterpret_cast<ib_uverbs_ioctl_hdr*>(pair.server.bytes);
  header->num_attrs = UINT16_MAX;
  CHECK(ioctl(descriptor, RDMA_VERBS_IOCTL, header) == -1 && errno == EINVAL);
}

SCENARIO(serves_several_threads_at_once) {
  UseDeviceThread();
  const Pair shared;
  std::vector<std::thread> threads;
  for (int index = 0; index < 4; ++index) {
    threads.emplace_back([&shared, index] {
      for (uint8_t round = 0; round < 20; ++round) {
        Pair pair({}, index % 2 == 0 ? shared.context : nullptr);
        pair.client.Fill(round);
        pair.server.Receive({pair.server.Range(0, kPage)});
        pair.client.Post(IBV_WR_SEND, {pair.client.Range(0, kPage)});
        CHECK_EQ(Next(pair.server.cq).byte_len, kPage);
        CHECK_EQ(std::memcmp(pair.client.bytes, pair.server.bytes, kPage), 0);
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
}

SCENARIO(gives_a_forked_child_a_device_of_its_own) {
  Pair inherited;
  ibv_alloc_dm_attr attributes{64, 0, 0};
  ibv_dm* memory = ibv_alloc_dm(inherited.context, &attributes);
  CHECK_EQ(ibv_memcpy_to_dm(memory, 0, "kept", 4), 0);
  const int status = StatusOfChild([&] {
    ibv_dm* own = ibv_alloc_dm(inherited.context, &attributes);
    CHECK_EQ(ibv_memcpy_to_dm(own, 0, "lost", 4), 0);
    CHECK_EQ(ibv_free_dm(own), 0);
    CHECK_EQ(ibv_free_dm(memory), ENOENT);
    CHECK(ibv_import_device(dup(inherited.context->cmd_fd)) == nullptr && errno == EOPNOTSUPP);
    Pair pair;
    pair.client.Post(IBV_WR_RDMA_WRITE, {});
    CHECK_EQ(Next(pair.client.cq).status, IBV_WC_SUCCESS);
  });
  CHECK_EQ(status, 0);
  char stored[4];
  CHECK_EQ(ibv_memcpy_from_dm(stored, memory, 0, sizeof stored), 0);
  CHECK_EQ(std::memcmp(stored, "kept", 4) | ibv_free_dm(memory), 0);
}

SCENARIO(keeps_a_context_until_its_last_descriptor_closes) {
  ibv_context* original = OpenCard();
  ibv_context* imported = ibv_import_device(dup(original->cmd_fd));
  ibv_pd* pd = ibv_alloc_pd(original);
  ibv_pd* shared = ibv_import_pd(imported, pd->handle);
  CHECK(ibv_import_pd(imported, pd->handle + 1000) == nullptr);
  ibv_unimport_pd(pd);
  ibv_close_device(original);
  CHECK_EQ(ibv_dealloc_pd(shared), 0);
  ibv_close_device(imported);
  CHECK_EQ(SharedMappings(), 0);
}

SCENARIO(leaks_nothing_in_100_rounds) { ExpectNoLeakOver(100); }

SCENARIO(slow_leaks_nothing_in_10000_rounds) { ExpectNoLeakOver(10'000); }
