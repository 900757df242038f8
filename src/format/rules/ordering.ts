import { hex } from '../../base/hex.js';
import { fault, type RuleRow } from './rule.js';

export const orderingRules: readonly RuleRow[] = [
  {
    name: 'missing-read-fence',
    id: 'O1',
    severity: 'warning',
    needs: 'sequence',
    summary: 'The result of a READ or an atomic is sent on with no fence between, so old data may be sent',
    completion: 'success',
    source: 'InfiniBand specification, work request ordering',
    evidence: 'documented',
    completionEvidence: 'documented',
    faults: {
      missingReadFence: fault(
        'fm',
        (address) =>
          `an earlier READ or atomic may not yet have filled ${hex(address)}, so the old bytes may be sent: set the fence (0x80). The small fence does not wait for it`,
      ),
    },
  },
  {
    name: 'write-passes-read',
    id: 'O2',
    severity: 'warning',
    needs: 'sequence',
    summary: 'A WRITE or an atomic with no fence changes remote bytes that an earlier READ may have yet to read',
    completion: 'success',
    source: 'InfiniBand specification, work request ordering; openucx/ucx#7215',
    evidence: 'documented',
    completionEvidence: 'documented',
    reports: {
      'write-passes-read': ({ operation, earlierIndex, address, length }) =>
        `this ${operation} changes remote bytes (${length} at ${hex(BigInt(address ?? 0))}) that the READ at index ${earlierIndex} also reads, and has no fence, so it may pass the READ, which then returns the new bytes: set IBV_SEND_FENCE (0x80), or poll the READ's completion first`,
    },
    faults: {
      writePassesRead: fault(
        'fm',
        (address) =>
          `this may pass an earlier READ of the remote bytes at ${hex(address)}, which then returns the new ones: set the fence (0x80)`,
      ),
    },
  },
];
