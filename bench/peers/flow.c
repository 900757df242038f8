/* flow COUNT: posts that many WQEs to itself, and then prints its peak memory and its parent's, together, in KiB. */
#include "../../test/run/programs/support.h"

enum { kBatch = 50, kSlot = 64, kBatchesForEachKey = 200 };

static long peak_of(int process) {
  char text[128];
  long peak = 0;
  snprintf(text, sizeof text, "/proc/%d/status", process);
  FILE* status = fopen(text, "r");
  CHECK(status != NULL);
  while (fgets(text, sizeof text, status) != NULL) sscanf(text, "VmHWM: %ld", &peak);
  fclose(status);
  return peak;
}

int main(int count, char** arguments) {
  static char slots[2 * kBatch][kSlot];
  CHECK(count == 2);
  struct ibv_pd* pd = open_domain();
  struct ibv_cq* cq = ibv_create_cq(pd->context, 2 * kBatch, NULL, NULL, 0);
  struct ibv_qp* qp = create_qp(pd, cq, IBV_QPT_RC, kBatch);
  connect_rc(qp, lid_of(pd), qp->qp_num);
  struct ibv_mr* mr = NULL;
  for (long batch = 0; batch < atol(arguments[1]) / kBatch; ++batch) {
    if (batch % kBatchesForEachKey == 0) {
      CHECK(mr == NULL || ibv_dereg_mr(mr) == 0);
      CHECK((mr = ibv_reg_mr(pd, slots, sizeof slots, IBV_ACCESS_LOCAL_WRITE)) != NULL);
    }
    for (int slot = 0; slot < kBatch; ++slot) {
      ++slots[slot][0];
      post_receive(qp, (struct ibv_sge){(uintptr_t)slots[kBatch + slot], kSlot, mr->lkey}, 0);
      post_send(qp, (struct ibv_sge){(uintptr_t)slots[slot], kSlot, mr->lkey}, 0);
    }
    for (int left = 2 * kBatch; left > 0; --left) CHECK(next_completion(cq).status == IBV_WC_SUCCESS);
  }
  printf("%ld KiB\n", peak_of(getpid()) + peak_of(getppid()));
  return 0;
}
