// Scenarios drive the software NIC through the real libibverbs and libmlx5, with nothing of ours in between.
#pragma once

#include <infiniband/mlx5dv.h>

#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <vector>

#include "nic/wqekit_nic.h"

[[noreturn]] void Abort(const char* file, int line, const char* what, uint64_t actual, uint64_t expected);

#define CHECK(condition) ((condition) ? void() : Abort(__FILE__, __LINE__, #condition, 0, 1))
#define CHECK_EQ(actual, expected)                                      \
  do {                                                                  \
    const auto got = static_cast<uint64_t>(actual);                     \
    const auto wanted = static_cast<uint64_t>(expected);                \
    if (got != wanted) Abort(__FILE__, __LINE__, #actual, got, wanted); \
  } while (false)

struct Scenario {
  Scenario(const char* name, void (*body)());
};

// Each runs in a process of its own, with the device stepped unless it says otherwise.
#define SCENARIO(name)                             \
  static void name();                              \
  static const Scenario name##_entry(#name, name); \
  static void name()

constexpr int kAllAccess = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ |
                           IBV_ACCESS_REMOTE_ATOMIC | IBV_ACCESS_MW_BIND;
constexpr uint32_t kQkey = 0x1234;
constexpr uint64_t kDcKey = 0x1122334455667788;
constexpr uint8_t kInfiniBandPort = 1;
constexpr uint8_t kEthernetPort = 2;
constexpr size_t kPage = 4096;

ibv_context* OpenCard(const char* name = "mlx5_soft0");
void UseDeviceThread();
uint64_t Step(unsigned flags = 0);
ibv_ah_attr PathTo(ibv_context* context, uint8_t port, bool global);
// Steps, or in thread mode waits, until there is a completion.
ibv_wc Next(ibv_cq* cq);
bool IsEmpty(ibv_cq* cq);
bool IsReadable(int descriptor, int timeout_ms = 0);
ibv_qp_state StateOf(ibv_qp* qp);
ibv_event_type NextEvent(ibv_context* context);

struct Options {
  ibv_qp_type type = IBV_QPT_RC;
  uint8_t port = kInfiniBandPort;
  size_t bytes = kPage;
  uint32_t depth = 16;
  uint32_t cq_entries = 64;
  uint16_t cqe_bytes = 64;
  uint8_t retries = 1;
  uint8_t rnr_retries = 1;
  int remote_access = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC;
  bool signal_all = false;
  // Without them, libmlx5 lets a DC initiator scatter to its CQEs.
  bool has_send_operations = true;
  uint8_t reads = 1;
  // MLX5DV_QP_CREATE_ flags, and IBV_WC_EX_WITH_ flags.
  uint32_t vendor_flags = 0;
  uint64_t completion_fields = 0;
  ibv_comp_channel* channel = nullptr;
  ibv_srq* srq = nullptr;
  ibv_pd* pd = nullptr;
};

// A queue pair with its own CQ and registered memory. IBV_QPT_DRIVER gives a DC initiator.
struct Side {
  Side(ibv_context* context, const Options& options);
  Side(const Side&) = delete;
  ~Side();

  void Connect(uint32_t peer_qpn, ibv_qp_state last = IBV_QPS_RTS);
  ibv_sge Range(size_t offset, uint32_t length) const { return {Address(offset), length, mr->lkey}; }
  uint64_t Address(size_t offset = 0) const { return reinterpret_cast<uintptr_t>(bytes) + offset; }
  void Receive(std::vector<ibv_sge> list, uint64_t id = 0);
  // Signalled.
  void Post(ibv_wr_opcode opcode, std::vector<ibv_sge> list, uint64_t address = 0, uint32_t rkey = 0,
            unsigned flags = 0);
  // A signalled WQE with this queue's control segment, followed by `words` in big-endian order.
  void PostRaw(uint8_t opcode, uint8_t opmod, std::vector<uint32_t> words, uint32_t immediate = 0);
  void PostBytes(const void* wqe);
  void Fill(uint8_t seed);
  mlx5dv_qp Rings() const;
  // The CQE in slot `index`, as the card wrote it.
  const mlx5_cqe64& Cqe(uint32_t index) const;

  const Options options;
  ibv_pd* pd;
  ibv_cq* cq;
  ibv_qp* qp;
  uint8_t* bytes;
  ibv_mr* mr;
};

ibv_qp* CreateDcTarget(const Side& owner, ibv_srq* srq, ibv_qp_state last = IBV_QPS_RTR);

struct Pair {
  explicit Pair(const Options& options = {}, ibv_context* shared = nullptr);

  // First, so that it closes last.
  struct OwnContext {
    ~OwnContext();
    ibv_context* context;
  } own;
  ibv_context* context;
  Side client;
  Side server;
};

constexpr uint32_t High(uint64_t value) { return static_cast<uint32_t>(value >> 32); }
constexpr uint32_t Low(uint64_t value) { return static_cast<uint32_t>(value); }
