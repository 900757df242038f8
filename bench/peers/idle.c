/* Sleeps for a second and then writes to another sleeping process, as often as its argument says. */
#include <signal.h>
#include <sys/prctl.h>
#include <time.h>

#include "../../test/run/programs/support.h"

static double microseconds(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec * 1e6 + time.tv_nsec / 1e3;
}

static void write_to(struct ibv_qp* qp, struct ibv_mr* mr, uint32_t rkey) {
  struct ibv_sge data = {(uintptr_t)mr->addr, mr->length, mr->lkey};
  struct ibv_send_wr request = {.sg_list = &data, .num_sge = 1, .opcode = IBV_WR_RDMA_WRITE};
  request.wr.rdma.remote_addr = data.addr;
  request.wr.rdma.rkey = rkey;
  struct ibv_send_wr* refused;
  struct ibv_wc completion;
  CHECK(ibv_post_send(qp, &request, &refused) == 0);
  while (ibv_poll_cq(qp->send_cq, 1, &completion) == 0) continue;
  CHECK(completion.status == IBV_WC_SUCCESS);
}

int main(int argc, char** argv) {
  CHECK(argc == 2);
  const int rounds = atoi(argv[1]);
  static uint8_t buffer[64];
  struct {
    uint16_t lids[2];
    uint32_t qpns[2], rkeys[2];
    int created, connected;
  }* board = shared_memory(sizeof *board);
  const int side = fork() == 0;
  if (side == 1) prctl(PR_SET_PDEATHSIG, SIGKILL);
  struct ibv_pd* pd = open_domain();
  struct ibv_qp* qp = create_qp(pd, ibv_create_cq(pd->context, 16, NULL, NULL, 0), IBV_QPT_RC, 16);
  struct ibv_mr* mr = ibv_reg_mr(pd, buffer, sizeof buffer, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE);
  board->lids[side] = lid_of(pd);
  board->qpns[side] = qp->qp_num;
  board->rkeys[side] = mr->rkey;
  meet(&board->created, 2);
  connect_rc(qp, board->lids[!side], board->qpns[!side]);
  meet(&board->connected, 2);
  if (side == 1) return pause();

  write_to(qp, mr, board->rkeys[1]);
  const double used = microseconds(CLOCK_PROCESS_CPUTIME_ID);
  double waited = 0;
  for (int round = 0; round < rounds; round++) {
    sleep(1);
    const double start = microseconds(CLOCK_MONOTONIC);
    write_to(qp, mr, board->rkeys[1]);
    waited += microseconds(CLOCK_MONOTONIC) - start;
  }
  const double share = (microseconds(CLOCK_PROCESS_CPUTIME_ID) - used) / (rounds * 1e6);
  printf("first write: %.1f us\nidle: %.2f%%\n", waited / rounds, 100 * share);
  return 0;
}
