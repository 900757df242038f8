import { BLOCK_BYTES } from '../../format/field.js';
import { claimedBytes, wqeInRing } from '../../format/ring.js';
import type { FoundRing, FoundWqe } from '../found.js';
import { isUnusedBlock } from './shapes.js';

/** The WQE at this counter, which may run past the ring's end and go on at its start. */
function wqeAt(ring: FoundRing, slot: number): FoundWqe {
  const { bytes, transport, line, lastLine } = ring;
  const start = slot * BLOCK_BYTES;
  const size = ring.blocks * BLOCK_BYTES;
  const whole = Math.min(claimedBytes(bytes, start), size);
  const length = bytes.length < size ? Math.min(whole, bytes.length - start) : whole;
  const wqe = wqeInRing(bytes, start, length);
  const origin = { ...ring.origin, line: ring.lineAt(start), ...(length < whole && { isCutOff: true as const }) };
  return { type: 'wqe', line, lastLine, origin, bytes: wqe, transport, isFromRing: true };
}

/** The WQE that failed, if its counter is known and the dump reaches it; otherwise every WQE in the ring. */
export function wqesOfRing(ring: FoundRing, failedCounter: number | undefined): FoundWqe[] {
  const { bytes, blocks } = ring;
  if (!Number.isInteger(blocks)) return [];
  const heldBlocks = Math.floor(bytes.length / BLOCK_BYTES);
  if (failedCounter !== undefined && failedCounter % blocks < heldBlocks) {
    const index = failedCounter % blocks;
    return [{ ...wqeAt(ring, index), failedSlot: { index, blocks } }];
  }
  const wqes: FoundWqe[] = [];
  for (let slot = 0; slot < heldBlocks; slot += Math.ceil(claimedBytes(bytes, slot * BLOCK_BYTES) / BLOCK_BYTES)) {
    if (!isUnusedBlock(bytes, slot * BLOCK_BYTES)) wqes.push(wqeAt(ring, slot));
  }
  return wqes;
}
