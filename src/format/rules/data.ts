import { hex } from '../../base/hex.js';
import { fault, type RuleRow } from './rule.js';

const localKey = {
  id: 'D5',
  severity: 'error',
  needs: 'context',
  completion: 'loc_prot_err',
  source: 'rdma-core tests/test_mr.py; linux-rdma list, June 2017',
  evidence: 'driver code',
  completionEvidence: 'public report',
} as const;

export const dataRules: readonly RuleRow[] = [
  {
    name: 'zero-byte-count',
    id: 'D1',
    severity: 'warning',
    needs: 'bytes',
    summary: 'A pointer has byte_count 0, which means 2 GiB',
    source: 'ConnectX-4 PRM, at second hand; rdma-core qp.c',
    evidence: 'documented',
    faults: {
      zeroByteCount: fault('byte_count', () => 'byte_count 0 means 2 GiB: leave the segment out if it should be empty'),
    },
  },
  {
    name: 'inline-past-ds',
    id: 'D2',
    severity: 'error',
    needs: 'bytes',
    summary: 'Inline data runs past ds',
    source: 'rdma-core qp.c',
    evidence: 'inferred',
    faults: {
      inlinePastDs: fault(
        'byte_count',
        (bytes, ds) =>
          `${bytes} inline bytes run past the WQE's end: they need ds ${ds}${ds > 63n ? ', above the limit of 63, so use a pointer' : ''}`,
      ),
    },
  },
  {
    name: 'inline-length-bits',
    id: 'D3',
    severity: 'warning',
    needs: 'bytes',
    summary: 'An inline length has bits set above the ten that count',
    source: 'ConnectX-4 PRM, at second hand',
    evidence: 'documented',
    faults: {
      inlineLengthBits: fault(
        'reserved_at_1',
        (word) => `the inline length word is ${hex(word)}, but only bits 9:0 hold the length: clear bits 30:10`,
      ),
    },
  },
  {
    name: 'inline-not-allowed',
    id: 'D4',
    severity: 'error',
    needs: 'bytes',
    summary: 'An inline segment stands where the card needs a pointer: in a READ, an atomic, a copy or a receive entry',
    completion: 'loc_qp_op_err',
    source: 'ibv_post_send(3)',
    evidence: 'documented',
    completionEvidence: 'inferred',
    faults: {
      inlineNotAllowed: fault(
        'inline',
        () => 'this operation needs a pointer, not inline data: clear bit 31 of byte_count',
      ),
    },
  },
  {
    name: 'bad-lkey',
    ...localKey,
    summary: 'The lkey is unknown, free, or in another protection domain',
    faults: {
      lkeyUnknown: fault(
        'lkey',
        (key) => `${hex(key)} is not a known key: use the lkey of the region that holds the buffer`,
      ),
      lkeyFree: fault('lkey', (key) => `key ${hex(key)} is free or invalidated: configure it first`),
      lkeyOtherPd: fault(
        'lkey',
        (key) => `key ${hex(key)} is in another protection domain: register the buffer in the queue's`,
      ),
      lkeyOtherQp: fault('lkey', (key) => `key ${hex(key)} is bound to another queue pair: bind it on this one`),
    },
  },
  {
    name: 'local-out-of-bounds',
    ...localKey,
    summary: 'The buffer is not wholly inside its key',
    faults: {
      localStart: fault(
        'address',
        (address, start) =>
          `${hex(address)} is outside the key, which starts at ${hex(start)}: correct the address or the key`,
      ),
      localEnd: fault(
        'byteCount',
        (length, room) => `the buffer is ${length} bytes but its key ends after ${room}: shorten it`,
      ),
    },
  },
  {
    name: 'local-not-writable',
    ...localKey,
    summary: 'The card must write to a buffer whose key lacks local write',
    faults: {
      localReadOnly: fault(
        'lkey',
        (key) => `key ${hex(key)} does not allow local writes: register it with IBV_ACCESS_LOCAL_WRITE`,
      ),
    },
  },
  {
    name: 'message-too-long',
    id: 'D6',
    severity: 'error',
    needs: 'context',
    summary: "The message is above the device's maximum, or above the MTU on UD",
    completion: 'loc_len_err',
    source: 'Linux mlx5 qp.c; InfiniBand convention',
    evidence: 'driver code',
    completionEvidence: 'inferred',
    faults: {
      aboveMaxMessage: fault(
        'byteCount',
        (length, limit) => `the message is ${length} bytes and at most ${limit} are allowed: split it`,
      ),
      aboveMtu: fault('byteCount', (length, mtu) => `the datagram is ${length} bytes and the MTU is ${mtu}: split it`),
    },
  },
  {
    name: 'address-byte-order',
    id: 'X3',
    severity: 'warning',
    needs: 'bytes',
    summary: 'An address looks like a user-space pointer stored little-endian',
    source: 'rdma-core mlx5dv.h',
    evidence: 'inferred',
    faults: {
      addressLooksSwapped: fault(
        'address',
        (address, swapped) =>
          `${hex(address)} looks like ${hex(swapped)} in the wrong byte order: convert it with htobe64`,
      ),
    },
  },
  {
    name: 'pointer-read-as-inline',
    id: 'X4',
    severity: 'warning',
    needs: 'bytes',
    summary:
      'An empty inline segment holds a key and an address, as a length of 2^31 leaves it (not checked in ring dumps)',
    completion: 'success',
    source: 'rdma-core qp.c',
    evidence: 'driver code',
    completionEvidence: 'inferred',
    faults: {
      pointerReadAsInline: fault(
        'inline',
        () => 'byte_count 0x80000000 is an empty inline segment, so the buffer is not sent: write 2 GiB as 0',
      ),
    },
  },
  {
    name: 'atomic-misaligned',
    id: 'A1',
    severity: 'error',
    needs: 'bytes',
    summary: 'The remote address is not aligned to the operand size',
    completion: 'rem_inv_req_err',
    remote: true,
    source: 'rdma-core tests/test_atomic.py',
    evidence: 'driver code',
    completionEvidence: 'inferred',
    faults: {
      atomicMisaligned: fault(
        'address',
        (address, size) => `${hex(address)} is not a multiple of ${size}: align the atomic's target`,
      ),
    },
  },
  {
    name: 'atomic-result',
    id: 'A2',
    severity: 'error',
    needs: 'bytes',
    summary: 'The result is not exactly one pointer of the operand size',
    source: 'rdma-core qp.c',
    evidence: 'inferred',
    faults: {
      atomicResultLength: fault(
        'byte_count',
        (length, size) => `the result buffer is ${length} bytes: make it ${size}`,
      ),
      atomicResultCount: fault('ds', (count) => `the atomic has ${count} result segments: give it exactly one`),
    },
  },
  {
    name: 'masked-atomic-opmod',
    id: 'A3',
    severity: 'warning',
    needs: 'bytes',
    summary: "A masked atomic's opmod lacks the bit 0x08",
    source: 'UCX rc_mlx5.inl',
    evidence: 'driver code',
    faults: {
      maskedOpmod: fault(
        'opmod',
        (opmod) => `opmod ${hex(opmod)} gives no operand size: use 0x8 for 4 bytes or 0x9 for 8`,
      ),
    },
  },
  {
    name: 'masked-atomic-size',
    id: 'A3',
    severity: 'error',
    needs: 'context',
    summary: 'The device has no masked atomic of this size',
    source: 'UCX ib_mlx5dv_md.c',
    evidence: 'driver code',
    faults: {
      maskedSize: fault(
        'opmod',
        (size) => `the device has no masked atomic of ${size} bytes: use a size that it supports`,
      ),
    },
  },
  {
    name: 'compact-av-unsupported',
    id: 'V1',
    severity: 'error',
    needs: 'context',
    summary: 'A compact address vector is used on RoCE, or on a device without the capability',
    source: 'UCX ib_mlx5.inl; NVSHMEM ibgda.cpp',
    evidence: 'driver code',
    faults: {
      compactOnRoce: fault(
        'ext',
        () => 'RoCE needs the MAC and GID of the 48-byte address vector: set ext and add them',
      ),
      compactUnsupported: fault(
        'ext',
        () => 'the device lacks compact address vectors: set ext and use the 48-byte form',
      ),
    },
  },
  {
    name: 'av-without-mac',
    id: 'V3',
    severity: 'warning',
    needs: 'context',
    summary: 'An address vector on RoCE has a GID and no MAC',
    source: 'Linux mlx5 ah.c create_ib_ah',
    evidence: 'driver code',
    faults: {
      avWithoutMac: fault(
        'rmac',
        () => 'the MAC is zero, and a card does not look it up from the GID: copy the vector from an address handle',
      ),
    },
  },
  {
    name: 'inline-header-too-short',
    id: 'E1',
    severity: 'error',
    needs: 'context',
    summary: "The inline header is shorter than the device's minimum (the PRM says that the frame is dropped silently)",
    completion: 'loc_len_err',
    source: 'ConnectX-4 PRM, at second hand; netdev list, January 2021',
    evidence: 'documented',
    completionEvidence: 'public report',
    faults: {
      headerBelowMinimum: fault(
        'inline_hdr_sz',
        (bytes, least) =>
          `${bytes} bytes of the frame are inline and this device needs ${least}: copy the L2 header into the Ethernet segment`,
      ),
    },
  },
  {
    name: 'inline-header-past-ds',
    id: 'E2',
    severity: 'error',
    needs: 'bytes',
    summary: 'The inline header runs past ds',
    source: 'rdma-core qp.c',
    evidence: 'inferred',
    faults: {
      headerPastDs: fault(
        'inline_hdr_sz',
        (bytes, ds) => `an inline header of ${bytes} bytes runs past the WQE's end: it needs ds ${ds}`,
      ),
    },
  },
  {
    name: 'bad-tso',
    id: 'E2',
    severity: 'error',
    needs: 'bytes',
    summary: 'TSO has mss 0, or an inline header under 14 bytes',
    source: 'rdma-core qp.c',
    evidence: 'driver code',
    faults: {
      tsoWithoutMss: fault('mss', () => "mss is 0: set it to each packet's payload size"),
      tsoHeaderShort: fault(
        'inline_hdr_sz',
        (bytes) => `the inline header is ${bytes} bytes: TSO needs all the headers inline, up to the end of TCP's`,
      ),
    },
  },
  {
    name: 'mss-on-send',
    id: 'E3',
    severity: 'warning',
    needs: 'bytes',
    summary: 'mss is not zero on a plain SEND',
    source: 'ConnectX-4 PRM, at second hand',
    evidence: 'documented',
    faults: { mssOnSend: fault('mss', (mss) => `mss is ${mss} on a SEND: clear it, or use the TSO opcode`) },
  },
  {
    name: 'receive-unterminated',
    id: 'Q1',
    severity: 'warning',
    needs: 'bytes',
    summary: 'A receive list is shorter than its stride and has no terminator, so old pointers are used',
    completion: 'success',
    source: 'rdma-core qp.c; ConnectX-4 PRM, at second hand',
    evidence: 'documented',
    completionEvidence: 'inferred',
    faults: {
      unterminated: fault(
        'lkey',
        () =>
          'the list ends before its stride does, with no terminator: add a segment with byte_count 0 and lkey 0x100',
      ),
    },
  },
];
