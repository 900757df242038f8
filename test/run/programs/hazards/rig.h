// A sender and its peer, on any transport, in one process or two, posting through libibverbs or to the ring itself.
#pragma once

#include <infiniband/mlx5dv.h>

#include <cstring>
#include <optional>
#include <string>

#include "../support.h"

constexpr uint32_t kBufferBytes = 1 << 16;
constexpr uint32_t kDepth = 16;
constexpr uint32_t kQkey = 0x1234;
constexpr unsigned kRemoteAccess = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC;
constexpr unsigned kAllAccess = IBV_ACCESS_LOCAL_WRITE | kRemoteAccess;

constexpr unsigned SignaledIf(bool condition) { return condition ? unsigned{IBV_SEND_SIGNALED} : 0; }

struct Settings {
  ibv_mtu mtu = IBV_MTU_1024;
  uint32_t sq_psn = 7;
  uint32_t rq_psn = 7;
  uint8_t max_rd_atomic = 16;
  uint8_t max_dest_rd_atomic = 16;
  uint8_t port = 1;
  ibv_qp_state state = IBV_QPS_RTS;
};

// What one end tells the other.
struct Details {
  uint16_t lid;
  ibv_gid gid;
  uint32_t qpn;
  uint32_t srqn;
  uint32_t rkey;
  uint64_t address;
};

// Offsets count from the start of each end's buffer.
struct Request {
  ibv_wr_opcode opcode;
  uint32_t local = 0;
  uint32_t remote = 0;
  uint32_t length = 512;
  unsigned flags = IBV_SEND_SIGNALED;
  // Zero for the buffer's own.
  uint32_t lkey = 0;
  uint32_t rkey = 0;
};

class End {
 public:
  bool Has(const char* word) const { return variant.find(word) != std::string::npos; }
  void Open(bool is_sender, uint8_t port);
  // Another RC queue pair with the same buffer, which is connected to itself.
  End OpenSibling() const;
  void Connect(const Details& other, const Settings& settings);
  void Register();
  void Deregister() { CHECK(ibv_dereg_mr(mr) == 0); }
  void Receive(uint32_t offset, uint32_t length, uint32_t lkey = 0);
  void Post(const Request& request);
  // Waits for one send completion, and returns whether it is a success.
  bool Poll();
  void AwaitReceive() { next_completion(receive_cq); }

  // The steps of a post to the ring itself.
  uint8_t* Slot(uint32_t counter) const;
  void Write(const Request& request, uint32_t counter) const;
  std::optional<bool> PollRingOnce();
  void Record(uint32_t counter) const;
  // Rings for the one-block WQE before `counter`.
  void Ring(uint32_t counter, uint32_t qpn = 0) const;

  std::string variant;
  std::string transport;
  bool direct = false;
  ibv_pd* pd;
  ibv_cq* cq;
  ibv_cq* receive_cq;
  ibv_srq* srq = nullptr;
  ibv_qp* qp = nullptr;
  ibv_cq_ex* extended_cq = nullptr;
  ibv_comp_channel* channel = nullptr;
  ibv_ah* ah = nullptr;
  ibv_mr* mr;
  uint8_t* buffer;
  Details details{};
  Details peer{};
  mlx5dv_qp rings{};
  mlx5dv_cq completions{};
  uint32_t producer = 0;
  uint32_t consumer = 0;

 private:
  void CreateQueuePair(bool is_sender);
  void CreateWithDevx();
  void ConnectWithDevx(const Settings& settings) const;
  void PostList(const Request& request);
  std::optional<bool> PollOnce();
};

class Rig {
 public:
  // `variant` holds a transport (rc, xrc, dc or ud), and any of these, each after a plus:
  //   fork     the peer is in another process       srq      the peer has a shared receive queue
  //   list     posts with ibv_post_send             direct   writes and reads the rings itself
  //   lazy     polls with ibv_start_poll            devx     the same, and makes them with firmware commands
  //   events   waits on a completion channel        small    with devx, the CQ shares its page
  Rig(const std::string& variant, bool has_bug, int pause_ms);
  ~Rig();

  void Connect(const Settings& ours = {}, const Settings& theirs = {});
  // Runs `action` in the peer's process, and then learns the peer's details again.
  void AtPeer(void (*action)(End& peer, bool bug));
  // Other work, during which this device finishes whatever was posted.
  void Pause() const { usleep(pause_ms_ * 1000); }

  const bool bug;
  End end;

 private:
  struct Order {
    void (*action)(End&, bool);
    bool opens;
    bool connects;
    Details other;
    Settings settings;
  };

  Details Obey(const Order& order);
  Details Give(const Order& order);

  const int pause_ms_;
  End peer_;
  int socket_ = -1;
  pid_t child_ = 0;
};

struct Case {
  Case(const char* name, void (*run)(Rig&));
};

#define CASE(name)                            \
  static void name(Rig&);                     \
  static const Case name##_case(#name, name); \
  static void name(Rig& rig)
