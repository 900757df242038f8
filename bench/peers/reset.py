"""The loop of reset.cpp in pyverbs. Answers each line with the nanoseconds that a round takes."""
import ctypes
import struct
import sys
import time

import pyverbs.enums as verbs
import pyverbs.providers.mlx5.mlx5_enums as mlx5
from pyverbs.addr import AHAttr
from pyverbs.cq import CQ
from pyverbs.mr import MR
from pyverbs.pd import PD
from pyverbs.providers.mlx5.mlx5dv import (
    Mlx5Context, Mlx5DVContextAttr, Mlx5DVQPInitAttr, Mlx5QP, Wqe, WqeCtrlSeg, WqeDataSeg)
from pyverbs.qp import QPAttr, QPCap, QPInitAttrEx

ROUNDS = 256
LENGTH = 64

nic = ctypes.CDLL(None)
nic.wqekit_nic_configure(b'mode', b'stepped')
context = Mlx5Context(Mlx5DVContextAttr(), name='mlx5_soft0')
pd, cq = PD(context), CQ(context, 16)
region = MR(pd, 2 * LENGTH, verbs.IBV_ACCESS_LOCAL_WRITE | verbs.IBV_ACCESS_REMOTE_WRITE)
qp = Mlx5QP(
    context,
    QPInitAttrEx(qp_type=verbs.IBV_QPT_RC, scq=cq, rcq=cq, pd=pd, cap=QPCap(max_send_wr=8, max_send_sge=1),
                 comp_mask=verbs.IBV_QP_INIT_ATTR_PD | verbs.IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
                 send_ops_flags=verbs.IBV_QP_EX_WITH_RDMA_WRITE),
    Mlx5DVQPInitAttr(comp_mask=mlx5.MLX5DV_QP_INIT_ATTR_MASK_SEND_OPS_FLAGS,
                     send_ops_flags=mlx5.MLX5DV_QP_EX_WITH_RAW_WQE))
connection, reset = QPAttr(port_num=1), QPAttr(qp_state=verbs.IBV_QPS_RESET)
connection.ah_attr = AHAttr(dlid=context.query_port(1).lid, port_num=1)
connection.dest_qp_num = qp.qp_num
qp.to_rts(connection)


def fail_once():
    control = WqeCtrlSeg(opcode=mlx5.MLX5_OPCODE_RDMA_WRITE, qp_num=qp.qp_num, ds=3, fm_ce_se=mlx5.MLX5_WQE_CTRL_CQ_UPDATE)
    remote = struct.pack('>QI4x', region.buf + LENGTH, region.rkey)
    qp.wr_start()
    qp.wr_raw_wqe(Wqe([control, remote, WqeDataSeg(LENGTH, region.lkey + 1, region.buf)]))
    qp.wr_complete()
    nic.wqekit_nic_step(0)
    count, completions = cq.poll(1)
    if count != 1 or completions[0].status != verbs.IBV_WC_LOC_PROT_ERR:
        sys.exit('the WQE did not fail as it should')
    qp.modify(reset, verbs.IBV_QP_STATE)
    qp.to_rts(connection)


for _ in sys.stdin:
    start = time.perf_counter_ns()
    for _ in range(ROUNDS):
        fail_once()
    print((time.perf_counter_ns() - start) / ROUNDS, flush=True)
qp.close()
