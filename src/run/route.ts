/** The address vector of a UD or DC WQE, which says anew for each message who its peer is. */
import { toHex } from '../base/hex.js';
import { readBits } from '../format/bits.js';
import { OCTOWORD_BYTES } from '../format/field.js';
import { fieldOf, layoutOf } from '../format/segments/index.js';
import type { EventOf } from './events.js';

const VECTOR = OCTOWORD_BYTES;
const EXTENSION = VECTOR + layoutOf('av').size;
const END = EXTENSION + layoutOf('avExtension').size;
const [EXT, DESTINATION, LID] = [fieldOf('av', 'ext'), fieldOf('av', 'destination'), fieldOf('av', 'rlid')];
const GID_BYTES = 16;

export interface Route {
  /** The WQE up to the vector's end. */
  readonly bytes: Uint8Array;
  /** As the NIC names ports. */
  readonly port: string;
  readonly qpn: number;
}

export function isOnRoute(bytes: Uint8Array, offset: number, route: Route): boolean {
  for (let at = VECTOR; at < route.bytes.length; at++) if (bytes[offset + at] !== route.bytes[at]) return false;
  return true;
}

/** Undefined if the vector is cut off, or of a form that the port cannot use. The validator reports those. */
export function readRoute(wqe: Uint8Array, { roce }: EventOf<'queue'>): Route | undefined {
  if (wqe.length < (roce ? END : EXTENSION) || (roce && !readBits(wqe, VECTOR, EXT))) return undefined;
  return {
    bytes: wqe.slice(0, roce ? END : EXTENSION),
    port: roce ? `gid ${toHex(wqe.subarray(END - GID_BYTES, END))}` : `lid ${readBits(wqe, VECTOR, LID)}`,
    qpn: Number(readBits(wqe, VECTOR, DESTINATION)),
  };
}
