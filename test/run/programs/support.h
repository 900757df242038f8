/* What the C programs of these tests share. */
#pragma once

#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define CHECK(condition)                                                                      \
  do {                                                                                        \
    if (condition) break;                                                                     \
    fprintf(stderr, "%s:%d: pid %d: not so: %s\n", __FILE__, __LINE__, getpid(), #condition); \
    exit(1);                                                                                  \
  } while (0)

static inline struct ibv_pd* open_domain(void) {
  struct ibv_device** devices = ibv_get_device_list(NULL);
  CHECK(devices != NULL && devices[0] != NULL);
  struct ibv_context* context = ibv_open_device(devices[0]);
  CHECK(context != NULL);
  ibv_free_device_list(devices);
  return ibv_alloc_pd(context);
}

static inline uint16_t lid_of(struct ibv_pd* pd) {
  struct ibv_port_attr port;
  CHECK(ibv_query_port(pd->context, 1, &port) == 0);
  return port.lid;
}

/* C++17 has no designated initializers. */
#ifndef __cplusplus
static inline struct ibv_qp* create_qp(struct ibv_pd* pd, struct ibv_cq* cq, enum ibv_qp_type type, uint32_t depth) {
  struct ibv_qp_init_attr wanted = {
      .send_cq = cq, .recv_cq = cq, .qp_type = type, .sq_sig_all = 1, .cap = {depth, depth, 1, 1, 0}};
  struct ibv_qp* qp = ibv_create_qp(pd, &wanted);
  CHECK(qp != NULL);
  return qp;
}

static inline void connect_rc(struct ibv_qp* qp, uint16_t lid, uint32_t qpn) {
  struct ibv_qp_attr attr = {.qp_state = IBV_QPS_INIT, .port_num = 1, .qp_access_flags = IBV_ACCESS_REMOTE_WRITE};
  CHECK(ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_PORT | IBV_QP_PKEY_INDEX | IBV_QP_ACCESS_FLAGS) == 0);
  attr = (struct ibv_qp_attr){.qp_state = IBV_QPS_RTR,
                              .path_mtu = IBV_MTU_4096,
                              .dest_qp_num = qpn,
                              .min_rnr_timer = 12,
                              .ah_attr = {.dlid = lid, .port_num = 1}};
  const int receiving = IBV_QP_MIN_RNR_TIMER | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_RQ_PSN;
  CHECK(ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_DEST_QPN | IBV_QP_AV | IBV_QP_PATH_MTU | receiving) == 0);
  attr = (struct ibv_qp_attr){.qp_state = IBV_QPS_RTS, .timeout = 12, .retry_cnt = 3, .rnr_retry = 7};
  const int retrying = IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_TIMEOUT;
  CHECK(ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_SQ_PSN | retrying) == 0);
}

static inline void post_send(struct ibv_qp* qp, struct ibv_sge data, uint64_t id) {
  struct ibv_send_wr request = {.wr_id = id, .sg_list = &data, .num_sge = 1, .opcode = IBV_WR_SEND};
  struct ibv_send_wr* refused;
  CHECK(ibv_post_send(qp, &request, &refused) == 0);
}

static inline void post_receive(struct ibv_qp* qp, struct ibv_sge data, uint64_t id) {
  struct ibv_recv_wr request = {.wr_id = id, .sg_list = &data, .num_sge = 1};
  struct ibv_recv_wr* refused;
  CHECK(ibv_post_recv(qp, &request, &refused) == 0);
}
#endif

/* The test's own timeout bounds the wait. */
static inline struct ibv_wc next_completion(struct ibv_cq* cq) {
  struct ibv_wc completion;
  while (ibv_poll_cq(cq, 1, &completion) == 0) usleep(50);
  return completion;
}

/* Zeroed memory that forked children share. */
static inline void* shared_memory(size_t bytes) {
  void* memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  CHECK(memory != MAP_FAILED);
  return memory;
}

/* Waits until `count` processes have come to this counter. */
static inline void meet(int* arrivals, int count) {
  __atomic_add_fetch(arrivals, 1, __ATOMIC_SEQ_CST);
  while (__atomic_load_n(arrivals, __ATOMIC_SEQ_CST) < count) usleep(500);
}
