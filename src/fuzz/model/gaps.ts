// The reasons for which the outcome of a case cannot be predicted.
import { Opcode } from '../../format/opcodes.js';
import { Fields, Kind, named } from '../cases/fields.js';
import { messageLength, type StagedWqe } from '../cases/staged-wqe.js';
import { umrMask } from './key-map.js';

/** Why a case is not modelled. docs/guide/fuzzing.md explains each. */
export const Gap = {
  status: 'status-unknown',
  path: 'path-changed',
  notRun: 'not-run-by-software-nic',
  unfollowedKey: 'key-list-not-followed',
  race: 'unordered-memory-access',
  hugeMessage: 'message-over-64-kib',
  oversizedFrame: 'frame-over-9216-bytes',
  afterUnusualUmr: 'after-unusual-umr',
  afterPeerError: 'after-receive-error',
} as const;
export type Gap = (typeof Gap)[keyof typeof Gap];

const PATH_WORD = 12;
const PATH_BITS = 0xffff_0000;
const EXTENSION_BYTES = 32;
const JUMBO_FRAME_BYTES = 9216;
const ENABLES_BSF = named('umr', 'mkey_mask', 'bsfEnable');
export const USUAL_MASK = [
  'length',
  'startAddress',
  'keyByte',
  'qpn',
  'localWrite',
  'remoteRead',
  'remoteWrite',
  'remoteAtomic',
  'free',
].reduce((mask, name) => mask | named('umr', 'mkey_mask', name), 0);

/** Whether a UMR changes no more of its key than libmlx5's do, which is also all that the validator follows. */
export function hasUsualMask(staged: StagedWqe): boolean {
  return staged.get(Fields.umrMask, staged.find(Kind.umr)) === 0 && (umrMask(staged) & ~USUAL_MASK) === 0;
}

/** How large a frame may be is a setting of the port, which the validator is not told. */
export function isOversizedFrame(staged: StagedWqe): boolean {
  const ethernet = staged.find(Kind.eth);
  return ethernet !== 0 && staged.get(Fields.headerSize, ethernet) + messageLength(staged) > JUMBO_FRAME_BYTES;
}

/** Whether an address vector has another rate, service level, path or global route: the fabric decides what follows. */
export function changesPath(staged: StagedWqe): boolean {
  const vector = staged.find(Kind.av) || staged.find(Kind.dcAv);
  if (vector === 0) return false;
  let changed = staged.view.getUint32(vector + PATH_WORD) & PATH_BITS;
  const extension = staged.find(Kind.avExtension);
  for (let at = 0; extension !== 0 && at < EXTENSION_BYTES; at += 4) changed |= staged.view.getUint32(extension + at);
  return changed !== 0;
}

/** What cards run and the validator has rules for, but the software NIC refuses. */
export function isBeyondSoftwareNic(staged: StagedWqe): boolean {
  const opcode = staged.get(Fields.opcode);
  if (opcode === Opcode.ENHANCED_MPSW) return true;
  if (opcode === Opcode.TSO || opcode === Opcode.MMO) {
    if (staged.get(Fields.opmod) !== (opcode === Opcode.MMO ? 1 : 0)) return true;
  }
  if (opcode === Opcode.UMR) {
    const hasOffsetOrBsf =
      staged.get(Fields.umrOffset, staged.find(Kind.umr)) !== 0 || (umrMask(staged) & ENABLES_BSF) !== 0;
    return hasOffsetOrBsf || staged.find(Kind.mtt) !== 0;
  }
  const ethernet = staged.find(Kind.eth);
  return staged.find(Kind.ethVlan) !== 0 || (ethernet !== 0 && staged.get(Fields.trailer, ethernet) !== 0);
}
