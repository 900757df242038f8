// What the C peers share: the request loop, the clock, and an RC queue pair connected to itself.
#pragma once

#include <infiniband/mlx5dv.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <functional>
#include <map>
#include <string>

#include "nic/wqekit_nic.h"

namespace peer {

template <typename T>
T must(T result, const char* what) {
  if (result) return result;
  std::fprintf(stderr, "%s failed: %s\n", what, std::strerror(errno));
  std::exit(1);
}

// In nanoseconds.
inline uint64_t now() {
  timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1'000'000'000ull + time.tv_nsec;
}

// Answers each line of standard input with one sample of the measurement that it names.
inline int serve(const std::map<std::string, std::function<double()>>& measurements) {
  char line[256];
  while (std::fgets(line, sizeof line, stdin) != nullptr) {
    const auto named = measurements.find(std::string(line, std::strcspn(line, "\n")));
    must(named != measurements.end(), "finding the measurement");
    std::printf("%.4f\n", named->second());
    std::fflush(stdout);
  }
  return 0;
}

constexpr int kAllAccess =
    IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC;

// Opens the software NIC, which then moves only when it is stepped. Lives as long as the process.
inline ibv_context* openSteppedDevice() {
  must(wqekit_nic_configure("mode", "stepped") == 0, "stepping the device");
  for (ibv_device** device = must(ibv_get_device_list(nullptr), "ibv_get_device_list"); *device != nullptr; device++) {
    if (std::strcmp((*device)->name, "mlx5_soft0") == 0) return must(ibv_open_device(*device), "ibv_open_device");
  }
  return must<ibv_context*>(nullptr, "finding mlx5_soft0");
}

// Lives as long as the process.
struct Loopback {
  Loopback(ibv_context* context, ibv_qp_cap caps, size_t bufferBytes) {
    pd = must(ibv_alloc_pd(context), "ibv_alloc_pd");
    source = must(ibv_reg_mr(pd, std::calloc(1, bufferBytes), bufferBytes, kAllAccess), "ibv_reg_mr");
    target = must(ibv_reg_mr(pd, std::calloc(1, bufferBytes), bufferBytes, kAllAccess), "ibv_reg_mr");

    ibv_cq_init_attr_ex cqAttributes{};
    cqAttributes.cqe = caps.max_send_wr + caps.max_recv_wr;
    cq = must(ibv_create_cq_ex(context, &cqAttributes), "ibv_create_cq_ex");

    ibv_qp_init_attr_ex attributes{};
    attributes.qp_type = IBV_QPT_RC;
    attributes.send_cq = attributes.recv_cq = ibv_cq_ex_to_cq(cq);
    attributes.cap = caps;
    attributes.pd = pd;
    attributes.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
    attributes.send_ops_flags = IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_READ | IBV_QP_EX_WITH_SEND |
                                IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD;
    mlx5dv_qp_init_attr mlx5Attributes{};
    mlx5Attributes.comp_mask = MLX5DV_QP_INIT_ATTR_MASK_SEND_OPS_FLAGS;
    mlx5Attributes.send_ops_flags = MLX5DV_QP_EX_WITH_RAW_WQE;
    qp = must(mlx5dv_create_qp(context, &attributes, &mlx5Attributes), "mlx5dv_create_qp");
    extended = ibv_qp_to_qp_ex(qp);
    mlx5 = mlx5dv_qp_ex_from_ibv_qp_ex(extended);

    ibv_port_attr port{};
    must(ibv_query_port(context, kPort, &port) == 0, "ibv_query_port");
    lid = port.lid;
    reset();
  }

  // From any state, through RESET, to RTS.
  void reset() const {
    ibv_qp_attr attributes{};
    attributes.port_num = attributes.ah_attr.port_num = kPort;
    attributes.ah_attr.dlid = lid;
    attributes.qp_access_flags = kAllAccess;
    attributes.path_mtu = IBV_MTU_4096;
    attributes.dest_qp_num = qp->qp_num;
    attributes.max_rd_atomic = attributes.max_dest_rd_atomic = 1;
    const auto moveTo = [&](ibv_qp_state state, int mask) {
      attributes.qp_state = state;
      must(ibv_modify_qp(qp, &attributes, IBV_QP_STATE | mask) == 0, "ibv_modify_qp");
    };
    moveTo(IBV_QPS_RESET, 0);
    moveTo(IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
    moveTo(IBV_QPS_RTR, IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
                            IBV_QP_MIN_RNR_TIMER);
    moveTo(IBV_QPS_RTS, IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC);
  }

  static constexpr uint8_t kPort = 1;

  ibv_pd* pd;
  ibv_mr* source;
  ibv_mr* target;
  ibv_cq_ex* cq;
  ibv_qp* qp;
  ibv_qp_ex* extended;
  mlx5dv_qp_ex* mlx5;
  uint16_t lid;
};

inline uint64_t addressOf(const ibv_mr* region) { return reinterpret_cast<uintptr_t>(region->addr); }

}  // namespace peer
