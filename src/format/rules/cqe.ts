import { hex } from '../../base/hex.js';
import { statusOfSyndrome } from '../statuses.js';
import { fault, type RuleRow } from './rule.js';

const aboutCqe = {
  needs: 'bytes',
  completion: 'unknown',
  source: 'rdma-core cq.c',
  evidence: 'driver code',
  completionEvidence: 'unknown',
} as const;

function syndromeInWords(syndrome: bigint): string {
  return statusOfSyndrome(Number(syndrome))?.words ?? 'an unknown error';
}

export const cqeRules: readonly RuleRow[] = [
  {
    name: 'completion-error',
    id: 'K1',
    severity: 'error',
    ...aboutCqe,
    summary: 'The CQE reports a failed WQE',
    faults: {
      completionError: fault(
        'syndrome',
        (syndrome, vendor) =>
          `the WQE failed with ${syndromeInWords(syndrome)} (syndrome ${hex(syndrome)}, vendor syndrome ${hex(vendor)})`,
      ),
      signatureError: fault('opcode', () => 'a block signature check failed: query the key for the details'),
    },
  },
  {
    name: 'completion-flushed',
    id: 'K2',
    severity: 'warning',
    ...aboutCqe,
    summary: 'The CQE reports a flush, which follows an error and is never its cause',
    faults: {
      completionFlushed: fault(
        'syndrome',
        () => 'the WQE was flushed because its queue was already in the error state: look for the first error',
      ),
    },
  },
  {
    name: 'cqe-all-zero',
    id: 'K3',
    severity: 'error',
    ...aboutCqe,
    summary: 'The CQE is all zero, which a poller takes for a success on the first lap',
    source: 'ROCm/rocm-xio#100',
    evidence: 'public report',
    faults: {
      cqeAllZero: fault(
        'op_own',
        () =>
          'every byte is zero, so the card did not write this entry: set each op_own to 0xf0 before the queue is used',
      ),
    },
  },
  {
    name: 'cqe-not-valid',
    id: 'K4',
    severity: 'warning',
    ...aboutCqe,
    summary: 'The CQE has the invalid opcode, an unassigned one, or the owner bit of another lap',
    faults: {
      cqeInvalid: fault('opcode', () => 'the card has not written this entry yet: poll again'),
      cqeUnknownOpcode: fault(
        'opcode',
        (opcode) => `${opcode} is not a known CQE opcode: check that these bytes are a CQE`,
      ),
      cqeOtherLap: fault(
        'owner',
        (_, owner) => `on this lap a new entry has owner ${owner}, so this one is old: poll again`,
      ),
    },
  },
  {
    name: 'cqe-size',
    id: 'K5',
    severity: 'error',
    ...aboutCqe,
    summary: 'The buffer is neither 64 nor 128 bytes',
    faults: {
      cqeSize: fault('', (length) => `there are ${length} bytes, and a CQE has 64 or 128: supply the whole entry`),
    },
  },
];
