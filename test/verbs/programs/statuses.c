// Prints each ibv_wc_status of the installed header: its number and its name.
#include <infiniband/verbs.h>
#include <stdio.h>

#define SHOW(name) printf("%d %s\n", IBV_WC_##name, #name)

int main(void) {
  SHOW(SUCCESS);
  SHOW(LOC_LEN_ERR);
  SHOW(LOC_QP_OP_ERR);
  SHOW(LOC_EEC_OP_ERR);
  SHOW(LOC_PROT_ERR);
  SHOW(WR_FLUSH_ERR);
  SHOW(MW_BIND_ERR);
  SHOW(BAD_RESP_ERR);
  SHOW(LOC_ACCESS_ERR);
  SHOW(REM_INV_REQ_ERR);
  SHOW(REM_ACCESS_ERR);
  SHOW(REM_OP_ERR);
  SHOW(RETRY_EXC_ERR);
  SHOW(RNR_RETRY_EXC_ERR);
  SHOW(LOC_RDD_VIOL_ERR);
  SHOW(REM_INV_RD_REQ_ERR);
  SHOW(REM_ABORT_ERR);
  SHOW(INV_EECN_ERR);
  SHOW(INV_EEC_STATE_ERR);
  SHOW(FATAL_ERR);
  SHOW(RESP_TIMEOUT_ERR);
  SHOW(GENERAL_ERR);
  SHOW(TM_ERR);
  SHOW(TM_RNDV_INCOMPLETE);
  return 0;
}
