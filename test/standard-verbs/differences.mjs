// Where a kind of device, known by the start of its name, departs from a case's expectation. The software NIC departs
// from none. `mendedLater` marks a fault of one release, so that the expected result passes too.

const unsupported = (reason) => ({ observed: 'not supported', reason });

const windowRange = {
  observed: { bound: 'success', inside: 'success', text: 'seen', outside: 'success' },
  reason: "rxe's responder checks an access against the range of the window's region, not of the window",
};

// As seen on Linux 6.1 with rdma-core 44.
const rxe = {
  'sends on xrc': unsupported('rxe has no XRC'),
  'a region can be registered again with other memory and rights': unsupported("rxe cannot change a region's memory"),
  'device memory can be written remotely': unsupported('there is no card to hold it'),
  'a protection domain can be imported': unsupported('in rdma-core, only mlx5 implements import'),
  'a raw WQE can be posted': unsupported('raw WQEs are an mlx5 format'),
  'a send gathers and a receive scatters with ibv_wr calls': {
    observed: { byteLength: 10, first: 'hell', second: 'o worl' },
    mendedLater: true,
    reason:
      "ibv_wr_set_sge_list in rdma-core 44's rxe provider counts the first buffer's length for every buffer. " +
      'That is why other providers than mlx5 and EFA post with ibv_post_send by default',
  },
  'a type 1 window admits writes inside its range only': windowRange,
  'a type 2 window admits writes inside its range only': windowRange,
  'a send with invalidate closes a window and names its key': {
    observed: { namesKey: false, write: 'rem_access_err' },
    reason: "rxe passes on the kernel's flag for an invalidation (bit 2), and libibverbs uses bit 3",
  },
  'a send with a bad lkey': {
    observed: { status: 'loc_qp_op_err', next: 'wr_flush_err', state: 'error' },
    reason: 'rxe reports an unknown lkey as a fault of the request. ConnectX cards report a protection error',
  },
  'a misaligned atomic in mid-batch with ibv_post_send': {
    observed:
      'ibv_post_send failed with EINVAL: Invalid argument. It refused request 1 after posting those before it (1 outstanding)',
    reason: 'its provider checks the alignment itself, where a card leaves that to the responder',
  },
  'a receive that is too short': {
    observed: { sender: 'rem_op_err', receiver: 'loc_qp_op_err', nextReceive: 'wr_flush_err' },
    reason: 'rxe treats a short receive as a malformed one, where the custom is a length error',
  },
  'a receive with a bad lkey': {
    observed: { sender: 'rem_op_err', receiver: 'loc_qp_op_err', nextReceive: 'wr_flush_err' },
    reason: 'rxe treats a receive with an unknown lkey as a malformed one, where the custom is a protection error',
  },
  'a receive posted in the error state is flushed': {
    observed: 'nothing',
    reason: 'its provider writes a receive into shared memory with no system call, so the kernel does not notice it',
  },
  'a refused write raises an event at the responder': {
    observed: 'nothing',
    reason: 'rxe moves the responder to the error state without raising an asynchronous event',
  },
};

export const differences = { rxe };
