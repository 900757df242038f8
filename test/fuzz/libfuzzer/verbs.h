// What both libFuzzer targets ask of libibverbs, with the software NIC linked in beneath it.
#pragma once

#include <infiniband/mlx5dv.h>

#include <cstdio>
#include <cstdlib>
#include <functional>

namespace fuzz {

template <typename T>
T Must(T result, const char* what) {
  if (result) return result;
  std::perror(what);
  std::abort();
}

// In the order of fuzzTransports in src/fuzz/cases/case.ts.
enum class Transport { kRc, kUc, kUd, kXrc, kDci, kEthernet, kCount };

// As in src/fuzz/cases/testbed.ts, whose cases are the seeds.
constexpr uint32_t kQkey = 0x12345678;
constexpr uint64_t kDcKey = 0x0dc0ffee12345678;

constexpr int kAllRights =
    IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC;

// Sees each ioctl after the NIC has answered it.
extern std::function<void(const void* header, int result)> observe_ioctl;

// The device runs only when it is stepped.
ibv_context* OpenCard(const char* name);

// A sender and its receiver. Closing the context frees the device's side of them.
struct Pair {
  Pair(ibv_pd* pd, Transport kind);
  // Takes both from any state to ready.
  void Connect() const;

  Transport transport;
  uint16_t lid;
  ibv_cq* send_cq;
  ibv_cq* receive_cq;
  ibv_srq* srq = nullptr;
  ibv_qp* sender;
  ibv_qp* receiver;
};

}  // namespace fuzz
