import { hex } from '../../base/hex.js';
import { opcodeName, transports } from '../opcodes.js';
import { fault, type RuleRow } from './rule.js';

const nameOf = (opcode: bigint): string => opcodeName(Number(opcode)) ?? hex(opcode);

export const controlRules: readonly RuleRow[] = [
  {
    name: 'ds-zero',
    id: 'C1',
    severity: 'error',
    needs: 'bytes',
    summary: 'ds is 0',
    completion: 'loc_qp_op_err',
    source: 'Linux mlx5 odp.c',
    evidence: 'driver code',
    completionEvidence: 'inferred',
    faults: {
      dsZero: fault('ds', () => "ds is 0: set it to the WQE's size in 16-byte units, control segment included"),
    },
  },
  {
    name: 'buffer-shorter-than-ds',
    id: 'C2',
    severity: 'error',
    needs: 'bytes',
    summary: 'The buffer ends before ds says, so stray bytes would be posted',
    source: 'rdma-core qp.c',
    evidence: 'driver code',
    faults: {
      bufferShort: fault(
        'ds',
        (length, size) => `ds claims ${size} bytes but there are ${length}: lower ds or supply the rest`,
      ),
      noControlSegment: fault(
        '',
        (length) => `there are ${length} bytes, and the control segment alone takes 16: supply the rest`,
      ),
    },
  },
  {
    name: 'ds-too-small',
    id: 'C3',
    severity: 'error',
    needs: 'bytes',
    summary: "ds leaves no room for the opcode's fixed segments",
    completion: 'loc_qp_op_err',
    source: 'rdma-core qp.c',
    evidence: 'inferred',
    completionEvidence: 'inferred',
    faults: {
      dsTooSmall: fault(
        'ds',
        (ds, least) => `ds is ${ds}, but this opcode on this transport needs at least ${least}: raise it`,
      ),
    },
  },
  {
    name: 'unknown-opcode',
    id: 'C4',
    severity: 'error',
    needs: 'bytes',
    summary: 'No public source assigns the opcode',
    completion: 'loc_qp_op_err',
    source: 'rdma-core mlx5dv.h; Linux device.h',
    evidence: 'inferred',
    completionEvidence: 'inferred',
    faults: {
      unknownOpcode: fault('opcode', (opcode) => `${hex(opcode)} is not a known opcode: use one such as SEND (0xa)`),
    },
  },
  {
    name: 'opcode-not-on-transport',
    id: 'C5',
    severity: 'error',
    needs: 'context',
    summary: 'The transport does not allow the opcode, or the WQE was built for another',
    completion: 'loc_qp_op_err',
    source: 'ibv_post_send(3)',
    evidence: 'documented',
    completionEvidence: 'inferred',
    faults: {
      wrongTransport: fault(
        'opcode',
        (opcode, transport) =>
          `${nameOf(opcode)} is not allowed on ${transports[Number(transport)]}: change the opcode or the queue`,
      ),
    },
    reports: {
      'built-for-other-transport': ({ built = 'another transport', queue }) =>
        `it was built for ${built}, and the queue pair is ${queue}: give it the route, such as endpoint.route`,
    },
  },
  {
    name: 'qpn-mismatch',
    id: 'C6',
    severity: 'error',
    needs: 'context',
    summary: "The QP number is not the queue's",
    completion: 'loc_qp_op_err',
    source: 'rdma-core mlx5dv.h',
    evidence: 'documented',
    completionEvidence: 'inferred',
    faults: {
      qpnMismatch: fault(
        'qpn',
        (qpn, own) => `the WQE names QP ${hex(qpn)} but the queue is ${hex(own)}: set qpn to ${hex(own)}`,
      ),
    },
  },
  {
    name: 'index-mismatch',
    id: 'C7',
    severity: 'warning',
    needs: 'sequence',
    summary: 'The index is not the producer counter, in a ring written directly',
    source: 'rdma-core mlx5dv.h',
    evidence: 'documented',
    faults: {
      indexMismatch: fault(
        'wqe_index',
        (index, producer) =>
          `the index is ${index} but the producer counter is ${producer}: write the counter, which counts 64-byte blocks`,
      ),
    },
  },
  {
    name: 'wqe-exceeds-device',
    id: 'C8',
    severity: 'error',
    needs: 'bytes',
    summary: "A READ is above 512 bytes, or any WQE above the device's maximum when that is given",
    completion: 'loc_qp_op_err',
    source: 'rdma-core verbs.c; Linux device.h',
    evidence: 'driver code',
    completionEvidence: 'inferred',
    faults: {
      aboveDevice: fault(
        'ds',
        (size, limit) => `the WQE takes ${size} bytes and the device allows ${limit}: split the request`,
      ),
      readTooLarge: fault(
        'ds',
        (size, limit) => `the READ takes ${size} bytes and at most ${limit} are allowed: use fewer data segments`,
      ),
    },
  },
  {
    name: 'large-dc-wqe',
    id: 'C9',
    severity: 'warning',
    needs: 'bytes',
    summary: "A message's WQE on a DCI is above 256 bytes. Cards have a separate size limit for DC",
    source: 'NVSHMEM ibgda_device.cuh; Linux mlx5_ifc.h',
    evidence: 'driver code',
    faults: {
      largeOnDci: fault(
        'ds',
        (size, limit) => `the WQE takes ${size} bytes, and a card may allow only ${limit} on a DCI: split the request`,
      ),
    },
  },
  {
    name: 'wqe-exceeds-queue',
    id: 'C9',
    severity: 'warning',
    needs: 'context',
    summary: 'The WQE is larger than the queue was sized for, so a full queue would overrun',
    completion: 'success',
    source: 'rdma-core qp.c, verbs.c',
    evidence: 'driver code',
    completionEvidence: 'inferred',
    faults: {
      aboveQueue: fault(
        'ds',
        (size, limit) =>
          `the WQE takes ${size} bytes and the queue allows ${limit} for each: shrink it or create a larger queue`,
      ),
      tooManyPointers: fault(
        'ds',
        (count, limit) =>
          `there are ${count} data segments and the queue was created for ${limit}: use fewer or raise max_send_sge`,
      ),
      tooMuchInline: fault(
        'ds',
        (bytes, limit) =>
          `there are ${bytes} inline bytes and the queue was created for ${limit}: use a pointer or raise max_inline_data`,
      ),
    },
  },
  {
    name: 'ring-overrun',
    id: 'C9',
    severity: 'error',
    needs: 'sequence',
    summary: 'The WQE overwrites blocks that the card still owns',
    source: 'rdma-core qp.c; DPDK commit f04f1d5156',
    evidence: 'driver code',
    reports: {
      'send-ring-overrun': ({ counter, blocks }) =>
        `the producer counter ${counter} is more than the ring's ${blocks} blocks ahead of the card, so WQEs were overwritten: count room in 64-byte blocks, and poll completions first`,
    },
    faults: {
      ringOverrun: fault(
        'ds',
        (blocks, ring) =>
          `with this WQE ${blocks} blocks are outstanding in a ring of ${ring}: count room in 64-byte blocks, and poll completions first`,
      ),
    },
  },
  {
    name: 'undefined-fence-mode',
    id: 'C10',
    severity: 'warning',
    needs: 'bytes',
    summary: 'fm is 5, 6 or 7, or asks for strong ordering off RC',
    source: 'Linux qp.h; DOCA reference',
    evidence: 'inferred',
    faults: {
      undefinedFence: fault('fm', (mode) => `fence mode ${mode} is undefined: use 0 to 4`),
      strongOrderingOffRc: fault('fm', () => 'strong ordering is documented only for RC: use fence mode 2 or 4'),
    },
  },
  {
    name: 'reserved-bits-set',
    id: 'C10',
    severity: 'warning',
    needs: 'bytes',
    summary: 'Reserved bits of the control segment are set',
    source: 'rdma-core mlx5dv.h',
    evidence: 'inferred',
    faults: {
      reservedAboveDs: fault('reserved_at_56', () => 'the two reserved bits above ds are not zero: clear them'),
      reservedInFlags: fault(
        'fm_ce_se',
        (flags) => `fm_ce_se is ${hex(flags)}, and its bits 0x10 and 0x01 are reserved: clear them`,
      ),
    },
  },
  {
    name: 'undefined-opmod',
    id: 'C10',
    severity: 'warning',
    needs: 'bytes',
    summary: 'The opcode defines no such modifier',
    source: 'Linux device.h; openucx/ucx#10880',
    evidence: 'inferred',
    faults: {
      undefinedOpmod: fault(
        'opmod',
        (opmod, opcode) => `${nameOf(opcode)} has no opmod ${hex(opmod)}: use a defined one`,
      ),
    },
  },
  {
    name: 'solicited-without-receive',
    id: 'C11',
    severity: 'warning',
    needs: 'bytes',
    summary: 'se is set on an opcode that consumes no receive entry',
    completion: 'success',
    source: 'ibv_post_send(3)',
    evidence: 'documented',
    completionEvidence: 'inferred',
    faults: {
      pointlessSolicited: fault(
        'se',
        (opcode) => `${nameOf(opcode)} gives the peer no completion, so se does nothing: clear it`,
      ),
    },
  },
  {
    name: 'unused-immediate',
    id: 'C12',
    severity: 'warning',
    needs: 'bytes',
    summary: 'imm is not zero on an opcode that ignores it (not checked in ring dumps)',
    completion: 'success',
    source: 'rdma-core qp.c',
    evidence: 'driver code',
    completionEvidence: 'driver code',
    faults: {
      unusedImmediate: fault(
        'imm',
        (imm, opcode) => `${nameOf(opcode)} ignores imm ${hex(imm)}: clear it, or use an opcode that carries it`,
      ),
    },
  },
  {
    name: 'bad-signature',
    id: 'C13',
    severity: 'error',
    needs: 'context',
    summary: 'The signature is wrong on a queue with signatures on',
    source: 'rdma-core qp.c; ConnectX-4 PRM, at second hand',
    evidence: 'documented',
    faults: {
      badSignature: fault('signature', (found, right) => `the signature is ${hex(found)}: set it to ${hex(right)}`),
    },
  },
  {
    name: 'bad-stream-id',
    id: 'C14',
    severity: 'warning',
    needs: 'bytes',
    summary: 'A stream id is set off DCI, or is beyond the configured streams',
    source: 'rdma-core mlx5dv.h',
    evidence: 'inferred',
    faults: {
      streamOffDci: fault(
        'dci_stream_channel_id',
        (id) =>
          `stream ${id} is set on a queue that is not a DCI: zero bytes 9 and 10, which mlx5dv_set_ctrl_seg leaves alone`,
      ),
      streamOutOfRange: fault(
        'dci_stream_channel_id',
        (id, count) => `stream ${id} does not exist: use an id below ${count}`,
      ),
    },
  },
  {
    name: 'no-signaled-wqe',
    id: 'C15',
    severity: 'warning',
    needs: 'sequence',
    summary: 'The ring fills with no signalled WQE, so it never drains',
    completion: 'success',
    source: 'rdma-core cq.c',
    evidence: 'driver code',
    completionEvidence: 'driver code',
    faults: {
      neverSignaled: fault(
        'ce',
        (_, ring) =>
          `all ${ring} blocks of the ring hold unsignalled WQEs, so no completion will free them: signal this one`,
      ),
    },
  },
  {
    name: 'bytes-beyond-ds',
    id: 'X1',
    severity: 'warning',
    needs: 'bytes',
    summary: 'The buffer holds data past ds, which the card never reads (not checked in ring dumps)',
    completion: 'success',
    source: 'rdma-core qp.c',
    evidence: 'driver code',
    completionEvidence: 'driver code',
    faults: {
      bytesBeyondDs: fault(
        'ds',
        (ds, used) =>
          `ds is ${ds} but the buffer's contents take ${used} units of 16 bytes: raise ds, or drop the rest`,
      ),
    },
  },
  {
    name: 'doorbell-record',
    id: 'X2',
    severity: 'error',
    needs: 'sequence',
    summary: "The doorbell record's send word is not the producer counter",
    source: 'rdma-core mlx5dv.h; ROCm/rocm-xio#100',
    evidence: 'public report',
    reports: {
      'doorbell-without-record': () =>
        'the doorbell was rung before its record was stored: store the WQE, then the record, then ring',
    },
    faults: {
      doorbellWrongWord: fault(
        '',
        (_, producer) =>
          `the producer counter ${producer} is in the doorbell record's receive word: write it at byte 4`,
      ),
      doorbellStale: fault(
        '',
        (sent, producer) =>
          `the doorbell record's send word holds ${sent} but the producer counter is ${producer}: store the counter there, big-endian, in 64-byte blocks`,
      ),
    },
  },
];
