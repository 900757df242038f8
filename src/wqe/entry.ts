/** Decoded entries: plain data, the same as `wqekit decode --json` prints. Each field appears once. */

import type { Transport } from '../format/opcodes.js';
import type { CqeFields } from '../format/statuses.js';
import type { SegmentEntry } from './fields.generated.js';
import type { Finding } from './findings.js';

interface Decoded {
  hex: string;
  /** They cover every byte. A reserved field is listed only when it is not zero. */
  segments: SegmentEntry[];
  findings: Finding[];
}

/** The numbers are absent only when there are too few bytes for a control segment. */
export interface WqeEntry extends Decoded {
  kind: 'wqe';
  opcode?: number;
  opmod?: number;
  index?: number;
  qpn?: number;
  ds?: number;
  fmCeSe?: number;
  transport: Transport;
  /** Nobody named the transport, so it was guessed from the bytes. */
  transportGuessed?: true;
}

export interface CqeEntry extends Decoded, CqeFields {
  kind: 'cqe';
}

export interface ReceiveEntry extends Decoded {
  kind: 'receive';
}

export type Entry = WqeEntry | CqeEntry | ReceiveEntry;

const completionKeys = ['opcode', 'qpn', 'wqeCounter', 'wqeOpcode'];

/** For each segment type, the fields that an entry keeps at its top level instead of in the segment. */
export const promotedKeys: Readonly<Record<string, readonly string[]>> = {
  ctrl: ['opcode', 'opmod', 'index', 'qpn', 'ds', 'fmCeSe'],
  cqe: completionKeys,
  errorCqe: [...completionKeys, 'syndrome', 'vendorSyndrome', 'hardwareSyndrome'],
};
