/* Steps the device through deep queues. Prints the longest that a batch took by the device's time, and how often
 * anything read one of the machine's clocks meanwhile. */
#define DEPTH 2048
#include <sys/syscall.h>

#include "../../../../examples/races/sides.h"
#include "nic/wqekit_nic.h"

enum { QUEUE_PAIRS = 48, BATCHES = 3 };

static _Thread_local unsigned clock_reads;

/* Takes the place of the C library's, for the device too. */
int clock_gettime(clockid_t clock, struct timespec* time) {
  clock_reads++;
  return syscall(SYS_clock_gettime, clock, time);
}

static void post_batch(struct side* side, struct ibv_qp* qp) {
  static struct ibv_send_wr batch[DEPTH];
  struct ibv_sge data = {(uintptr_t)side->words, sizeof(uint64_t), side->mr->lkey};
  for (int index = 0; index < DEPTH; index++) {
    const bool is_last = index == DEPTH - 1;
    batch[index] = (struct ibv_send_wr){.next = is_last ? NULL : &batch[index + 1],
                                        .opcode = index % 3 == 0 ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE,
                                        .sg_list = &data,
                                        .num_sge = 1,
                                        .send_flags = is_last ? IBV_SEND_SIGNALED : 0,
                                        .wr.rdma = {side->peer.address, side->peer.rkey}};
  }
  struct ibv_send_wr* refused;
  expect(ibv_post_send(qp, batch, &refused) == 0, "cannot post");
}

static void sender(struct side* side) {
  struct ibv_qp* qps[QUEUE_PAIRS];
  for (int index = 0; index < QUEUE_PAIRS; index++) qps[index] = connect_rc(side);
  wqekit_nic_configure("mode", "stepped");
  expect(clock_reads != 0, "the device's reads of the clock are not being counted");
  clock_reads = 0;
  uint64_t longest = 0;
  for (int batch = 0; batch < BATCHES; batch++) {
    const uint64_t start = wqekit_nic_time();
    for (int index = 0; index < QUEUE_PAIRS; index++) post_batch(side, qps[index]);
    expect(wqekit_nic_step(WQEKIT_NIC_STEP_EXHAUST_RETRIES) == QUEUE_PAIRS * DEPTH, "some requests did not finish");
    for (int index = 0; index < QUEUE_PAIRS; index++) await_completion(side, side->send_cq);
    if (wqekit_nic_time() - start > longest) longest = wqekit_nic_time() - start;
  }
  printf("{\"longestMs\": %.1f, \"clockReads\": %u}\n", longest / 1e6, clock_reads);
}

static void receiver(struct side* side) {
  for (int index = 0; index < QUEUE_PAIRS; index++) connect_rc(side);
}
