import { Opcode } from '../../wqe/format/opcodes.js';
import { Fields, Kind } from '../cases/fields.js';
import type { Slate } from '../cases/slate.js';

/** Why a case is not modelled. docs/fuzzing.md explains each. */
export const Gap = {
  status: 'status-unknown',
  path: 'path-changed',
  notRun: 'not-run-by-software-nic',
  unfollowedKey: 'key-list-not-followed',
  race: 'unordered-memory-access',
  hugeMessage: 'message-over-64-kib',
  afterPeerError: 'after-receive-error',
} as const;
export type Gap = (typeof Gap)[keyof typeof Gap];

const PATH_WORD = 12;
const PATH_BITS = 0xffff_0000;
const EXTENSION_BYTES = 32;

/** Whether an address vector has another rate, service level, path or global route: the fabric decides what follows. */
export function changesPath(slate: Slate): boolean {
  const vector = slate.find(Kind.av) || slate.find(Kind.dcAv);
  if (vector === 0) return false;
  let changed = slate.view.getUint32(vector + PATH_WORD) & PATH_BITS;
  const extension = slate.find(Kind.avExtension);
  for (let at = 0; extension !== 0 && at < EXTENSION_BYTES; at += 4) changed |= slate.view.getUint32(extension + at);
  return changed !== 0;
}

/** What cards run and the validator has rules for, but the software NIC refuses. */
export function isBeyondSoftwareNic(slate: Slate): boolean {
  const opcode = slate.get(Fields.opcode);
  if (opcode === Opcode.DUMP || opcode === Opcode.ENHANCED_MPSW) return true;
  if (opcode === Opcode.TSO || opcode === Opcode.MMO) {
    if (slate.get(Fields.opmod) !== (opcode === Opcode.MMO ? 1 : 0)) return true;
  }
  const ethernet = slate.find(Kind.eth);
  return slate.find(Kind.ethVlan) !== 0 || (ethernet !== 0 && slate.get(Fields.trailer, ethernet) !== 0);
}
