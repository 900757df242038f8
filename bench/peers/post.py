"""pyverbs' cost for each raw WQE that it builds and posts. Reads "batch" or "single" and answers in nanoseconds."""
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
from pyverbs.providers.mlx5 import mlx5dv
from pyverbs.qp import QPAttr, QPCap, QPInitAttrEx

BATCH = 64
ROUNDS_PER_SAMPLE = 16
LENGTH = 64
BUFFER_BYTES = 1 << 20
PORT = 1
STEP_DISCARD = 1
ACCESS = verbs.IBV_ACCESS_LOCAL_WRITE | verbs.IBV_ACCESS_REMOTE_WRITE

nic = ctypes.CDLL(None)
nic.wqekit_nic_configure(b'mode', b'stepped')
context = mlx5dv.Mlx5Context(mlx5dv.Mlx5DVContextAttr(), name='mlx5_soft0')
pd = PD(context)
cq = CQ(context, BATCH)
source, target = MR(pd, BUFFER_BYTES, ACCESS), MR(pd, BUFFER_BYTES, ACCESS)


def connected_qp():
    attributes = QPInitAttrEx(
        qp_type=verbs.IBV_QPT_RC, scq=cq, rcq=cq, pd=pd, sq_sig_all=0, cap=QPCap(max_send_wr=BATCH, max_send_sge=1),
        comp_mask=verbs.IBV_QP_INIT_ATTR_PD | verbs.IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
        send_ops_flags=verbs.IBV_QP_EX_WITH_RDMA_WRITE)
    raw_wqes = mlx5dv.Mlx5DVQPInitAttr(
        comp_mask=mlx5.MLX5DV_QP_INIT_ATTR_MASK_SEND_OPS_FLAGS, send_ops_flags=mlx5.MLX5DV_QP_EX_WITH_RAW_WQE)
    made = mlx5dv.Mlx5QP(context, attributes, raw_wqes)
    path = QPAttr(port_num=PORT)
    path.ah_attr = AHAttr(dlid=context.query_port(PORT).lid, port_num=PORT)
    path.dest_qp_num = made.qp_num
    made.to_rts(path)
    return made


qp = connected_qp()

# Looked up once, to give pyverbs its best. It has no class for the remote address segment.
Wqe, WqeCtrlSeg, WqeDataSeg = mlx5dv.Wqe, mlx5dv.WqeCtrlSeg, mlx5dv.WqeDataSeg
remote_segment = struct.Struct('>QI4x').pack
QPN, LOCAL, LKEY, REMOTE, RKEY = qp.qp_num, source.buf, source.lkey, target.buf, target.rkey
WRITE, SIGNALED = int(mlx5.MLX5_OPCODE_RDMA_WRITE), int(mlx5.MLX5_WQE_CTRL_CQ_UPDATE)


def build(offset, is_last):
    control = WqeCtrlSeg(opcode=WRITE, qp_num=QPN, ds=3, fm_ce_se=SIGNALED if is_last else 0)
    return Wqe([control, remote_segment(REMOTE + offset, RKEY), WqeDataSeg(LENGTH, LKEY, LOCAL + offset)])


def post_batch(offset):
    qp.wr_start()
    for position in range(BATCH):
        qp.wr_raw_wqe(build(offset + position * LENGTH, position == BATCH - 1))
    qp.wr_complete()


def post_singly(offset):
    for position in range(BATCH):
        qp.wr_start()
        qp.wr_raw_wqe(build(offset + position * LENGTH, position == BATCH - 1))
        qp.wr_complete()


def sample(post):
    elapsed = 0
    for batch in range(ROUNDS_PER_SAMPLE):
        start = time.perf_counter_ns()
        post(batch * BATCH * LENGTH)
        elapsed += time.perf_counter_ns() - start
        ran = nic.wqekit_nic_step(STEP_DISCARD)
        count, completions = cq.poll(1)
        if ran != BATCH or count != 1 or completions[0].status != verbs.IBV_WC_SUCCESS:
            sys.exit('the batch did not complete')
    return elapsed / (BATCH * ROUNDS_PER_SAMPLE)


for request in sys.stdin:
    print(sample({'batch': post_batch, 'single': post_singly}[request.strip()]), flush=True)
qp.close()
