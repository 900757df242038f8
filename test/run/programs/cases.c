/* Small situations that need a C program. The first argument names one. */
#include <endian.h>
#include <infiniband/mlx5dv.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "support.h"

enum { DEPTH = 16, FRAME_BYTES = 100, ETHERNET_PORT = 2 };

static uint8_t buffer[2][FRAME_BYTES];
static struct ibv_pd* pd;
static struct ibv_cq* cq;
static struct ibv_qp* qp;
static struct ibv_sge outgoing, incoming;

static void set_up(enum ibv_qp_type type) {
  pd = open_domain();
  cq = ibv_create_cq(pd->context, 4 * DEPTH, NULL, NULL, 0);
  const uint32_t lkey = ibv_reg_mr(pd, buffer, sizeof buffer, IBV_ACCESS_LOCAL_WRITE)->lkey;
  outgoing = (struct ibv_sge){(uintptr_t)buffer[0], FRAME_BYTES, lkey};
  incoming = (struct ibv_sge){(uintptr_t)buffer[1], FRAME_BYTES, lkey};
  qp = create_qp(pd, cq, type, DEPTH);
}

static void set_up_loopback(void) {
  set_up(IBV_QPT_RC);
  connect_rc(qp, lid_of(pd), qp->qp_num);
}

/* Three sound sends, and one with a bad key whose completion is the last thing that the process sees. */
static void crash(int signal) {
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  set_up_loopback();
  for (int round = 0; round < 4; round++) {
    post_receive(qp, incoming, 0);
    if (round == 3) outgoing.lkey = 0xbad;
    post_send(qp, outgoing, 0);
    for (int side = 0; side < 2; side++) {
      if (next_completion(cq).status != IBV_WC_SUCCESS) raise(signal);
    }
  }
}

static void post_and_exit(void) {
  set_up_loopback();
  /* Long enough for the device to be asleep. */
  usleep(50000);
  outgoing.length++;
  outgoing.addr += FRAME_BYTES;
  post_send(qp, outgoing, 0);
}

static void overrun_receive_ring(void) {
  set_up_loopback();
  post_receive(qp, incoming, 0);
  struct mlx5dv_qp rings = {0};
  CHECK(mlx5dv_init_obj(&(struct mlx5dv_obj){.qp = {qp, &rings}}, MLX5DV_OBJ_QP) == 0);
  rings.dbrec[MLX5_RCV_DBR] = htobe32(rings.rq.wqe_cnt + 1);
  post_send(qp, outgoing, 0);
  next_completion(cq);
}

/* A raw Ethernet frame goes from a child to its parent. */
static void send_frame(void) {
  int* ready = shared_memory(sizeof *ready);
  const pid_t child = fork();
  set_up(IBV_QPT_RAW_PACKET);
  for (enum ibv_qp_state state = IBV_QPS_INIT; state <= IBV_QPS_RTS; state++) {
    struct ibv_qp_attr attr = {.qp_state = state, .port_num = ETHERNET_PORT};
    CHECK(ibv_modify_qp(qp, &attr, state == IBV_QPS_INIT ? IBV_QP_STATE | IBV_QP_PORT : IBV_QP_STATE) == 0);
  }
  for (int place = 0; place < FRAME_BYTES; place++) buffer[0][place] = 2 + place;
  struct {
    struct ibv_flow_attr attr;
    struct ibv_flow_spec_eth to;
  } flow = {{.size = sizeof flow, .num_of_specs = 1, .port = ETHERNET_PORT},
            {.type = IBV_FLOW_SPEC_ETH, .size = sizeof flow.to}};
  memcpy(flow.to.val.dst_mac, buffer[0], sizeof flow.to.val.dst_mac);
  memset(flow.to.mask.dst_mac, 0xff, sizeof flow.to.mask.dst_mac);
  if (child != 0) CHECK(ibv_create_flow(qp, &flow.attr) != NULL);
  post_receive(qp, incoming, 0);
  meet(ready, 2);
  if (child == 0) post_send(qp, outgoing, 0);
  const struct ibv_wc completion = next_completion(cq);
  CHECK(completion.status == IBV_WC_SUCCESS);
  if (child == 0) return;
  printf("%u bytes came, %s\n", completion.byte_len,
         memcmp(buffer[0], buffer[1], FRAME_BYTES) == 0 ? "right" : "wrong");
  wait(NULL);
}

/* The peer dies, and leaves a forked child that inherited its descriptors. */
static void outlive_peer(void) {
  struct {
    uint16_t lids[2];
    uint32_t qpns[2];
    int created, connected;
  }* board = shared_memory(sizeof *board);
  int parent_lives[2];
  CHECK(pipe(parent_lives) == 0);
  const int side = fork() == 0;
  set_up(IBV_QPT_RC);
  board->lids[side] = lid_of(pd);
  board->qpns[side] = qp->qp_num;
  meet(&board->created, 2);
  connect_rc(qp, board->lids[!side], board->qpns[!side]);
  post_receive(qp, incoming, 0);
  meet(&board->connected, 2);
  if (side == 0) post_send(qp, outgoing, 0);
  CHECK(next_completion(cq).status == IBV_WC_SUCCESS);
  if (side == 1) {
    close(parent_lives[1]);
    if (fork() != 0) raise(SIGKILL);
    exit(read(parent_lives[0], buffer, 1));
  }
  wait(NULL);
  post_send(qp, outgoing, 0);
  puts(ibv_wc_status_str(next_completion(cq).status));
}

int main(int argc, char** argv) {
  CHECK(argc >= 2);
  if (strcmp(argv[1], "crash") == 0) crash(atoi(argv[2]));
  if (strcmp(argv[1], "post-and-exit") == 0) post_and_exit();
  if (strcmp(argv[1], "overrun-receive-ring") == 0) overrun_receive_ring();
  if (strcmp(argv[1], "send-frame") == 0) send_frame();
  if (strcmp(argv[1], "outlive-peer") == 0) outlive_peer();
  return 0;
}
