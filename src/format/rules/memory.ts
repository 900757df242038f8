import { hex } from '../../base/hex.js';
import { fault, type RuleRow } from './rule.js';

export const memoryRules: readonly RuleRow[] = [
  {
    name: 'umr-translation-unaligned',
    id: 'U1',
    severity: 'error',
    needs: 'bytes',
    summary: 'The translation length is not a multiple of 4 octowords',
    completion: 'loc_qp_op_err',
    source: 'netdev list, fix for Linux commit 9f123f740428',
    evidence: 'public report',
    completionEvidence: 'public report',
    faults: {
      translationUnaligned: fault(
        'klm_octowords',
        (length, aligned) =>
          `the translation length is ${length} octowords, not a multiple of 4: pad the list to 64 bytes and write ${aligned}`,
      ),
    },
  },
  {
    name: 'umr-exceeds-key',
    id: 'U2',
    severity: 'error',
    needs: 'context',
    summary: 'The translation list is longer than the key can hold',
    completion: 'mw_bind_err',
    source: 'linux-rdma list, April 2017',
    evidence: 'public report',
    completionEvidence: 'public report',
    faults: {
      translationTooLong: fault(
        'klm_octowords',
        (length, room) =>
          `the list reaches ${length} octowords and the key holds ${room}: create the key with more entries`,
      ),
    },
  },
  {
    name: 'umr-key-state',
    id: 'U3',
    severity: 'error',
    needs: 'context',
    summary: 'The key cannot be changed: it is unknown, an ordinary region, or fails the free or QP check',
    completion: 'mw_bind_err',
    source: 'rdma-core qp.c; Linux mlx5 wr.c',
    evidence: 'driver code',
    completionEvidence: 'inferred',
    faults: {
      umrKeyUnknown: fault(
        'imm',
        (key) => `${hex(key)} is not a key of this protection domain: name the window or indirect key to change`,
      ),
      umrOnRegion: fault(
        'imm',
        (key) =>
          `${hex(key)} is an ordinary memory region, which a UMR cannot change: name a window or an indirect key`,
      ),
      umrKeyInUse: fault(
        'flags',
        (key) => `flag 0x20 needs key ${hex(key)} to be free, and it is in use: invalidate it first`,
      ),
      umrKeyFree: fault(
        'flags',
        (key) => `flag 0x40 needs key ${hex(key)} to be in use, and it is free: configure it first`,
      ),
      umrOtherQp: fault(
        'flags',
        (key, qpn) => `key ${hex(key)} is bound to queue pair ${hex(qpn)}: post the UMR there`,
      ),
    },
  },
  {
    name: 'umr-stale-key',
    id: 'X6',
    severity: 'warning',
    needs: 'context',
    summary: 'A UMR names its key with an old low byte',
    source: 'rdma-core qp.c',
    evidence: 'inferred',
    faults: {
      umrStaleKey: fault(
        'imm',
        (key, current) => `the key is now ${hex(current)}, not ${hex(key)}: use its current value`,
      ),
    },
  },
  {
    name: 'umr-entry-unusable',
    id: 'X7',
    severity: 'warning',
    needs: 'context',
    summary: 'A list entry is not covered by a known key; the UMR or a later use of its key fails',
    source: 'rdma-core qp.c',
    evidence: 'inferred',
    faults: {
      umrEntryUnusable: fault(
        'lkey',
        (key, address) =>
          `key ${hex(key)} does not cover the piece at ${hex(address)}: correct the key, the address or the length`,
      ),
    },
  },
  {
    name: 'umr-repeat-count',
    id: 'X8',
    severity: 'warning',
    needs: 'bytes',
    summary: "An interleaved layout's header does not count the entries that follow it",
    source: 'rdma-core qp.c',
    evidence: 'driver code',
    faults: {
      repeatEntryCount: fault(
        'num_ent',
        (claimed, held) => `the header counts ${claimed} entries and the list holds ${held}: make them equal`,
      ),
    },
  },
  {
    name: 'umr-list-past-ds',
    id: 'U4',
    severity: 'error',
    needs: 'bytes',
    summary: 'The inline list or the BSF runs past ds',
    completion: 'loc_qp_op_err',
    source: 'rdma-core qp.c',
    evidence: 'inferred',
    completionEvidence: 'inferred',
    faults: {
      listPastDs: fault(
        'klm_octowords',
        (ds, needed) => `the list and BSF need ds ${needed} but it is ${ds}: raise ds or shorten them`,
      ),
    },
  },
  {
    name: 'umr-pointer-misaligned',
    id: 'U4',
    severity: 'error',
    needs: 'bytes',
    summary: 'The pointer to the list is not aligned to 2 KiB',
    source: 'Linux mlx5 wr.c; UCC tl_mlx5_wqe.c',
    evidence: 'driver code',
    faults: { listMisaligned: fault('address', (address) => `the list is at ${hex(address)}: align it to 2048 bytes`) },
  },
  {
    name: 'missing-umr-fence',
    id: 'U5',
    severity: 'warning',
    needs: 'sequence',
    summary: 'A key is used after its UMR with no fence between, which fails now and then',
    source: 'rdma-core qp.c',
    evidence: 'driver code',
    completionEvidence: 'inferred',
    faults: {
      missingUmrFence: fault(
        'fm',
        (key) =>
          `an earlier UMR may still be changing key ${hex(key)}: set the small fence (0x20), which libmlx5 does not add to raw WQEs`,
      ),
    },
  },
  {
    name: 'memcpy-destination',
    id: 'M1',
    severity: 'error',
    needs: 'context',
    summary: "A copy's destination is in another protection domain or is not writable",
    completion: 'loc_prot_err',
    source: 'rdma-core tests/test_mlx5_dma_memcpy.py',
    evidence: 'driver code',
    completionEvidence: 'driver code',
    faults: {
      copyDestination: fault(
        'lkey',
        (key) =>
          `the copy cannot write through key ${hex(key)}: register the destination in the queue's protection domain, with IBV_ACCESS_LOCAL_WRITE`,
      ),
    },
  },
  {
    name: 'memcpy-too-long',
    id: 'M2',
    severity: 'error',
    needs: 'context',
    summary: "A copy is above the device's maximum",
    source: 'mlx5dv_wr_post(3)',
    evidence: 'documented',
    faults: {
      copyTooLong: fault('byte_count', (length, limit) =>
        limit === 0n
          ? 'this queue pair cannot copy: the device has no memcpy, or it must be asked for when the queue pair is created'
          : `the copy is ${length} bytes and the device allows ${limit}: split it`,
      ),
    },
  },
  {
    name: 'memcpy-lengths-differ',
    id: 'M2',
    severity: 'warning',
    needs: 'bytes',
    summary: "A copy's source and destination differ in length",
    source: 'rdma-core qp.c',
    evidence: 'inferred',
    faults: {
      copyLengthsDiffer: fault(
        'byte_count',
        (length, source) => `the destination is ${length} bytes and the source ${source}: make them equal`,
      ),
    },
  },
  {
    name: 'missing-memcpy-fence',
    id: 'M3',
    severity: 'warning',
    needs: 'sequence',
    summary: "A copy's result is read with no fence between, so old data may be used",
    completion: 'success',
    source: 'mlx5dv_wr_post(3)',
    evidence: 'documented',
    completionEvidence: 'documented',
    faults: {
      missingCopyFence: fault(
        'fm',
        (address) => `an earlier copy may still be writing to ${hex(address)}: set a fence`,
      ),
    },
  },
];
