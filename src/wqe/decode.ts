import { hex, toHex } from '../base/hex.js';
import { integer, requireBytes } from '../base/values.js';
import { readBits } from '../format/bits.js';
import type { ValidationContext } from '../format/context.js';
import type { BitRange, Field, SegmentLayout } from '../format/field.js';
import { fieldOf } from '../format/segments/index.js';
import { type QueueContext, scratchContext } from '../sandbox/queue-context.js';
import { lastReport, type PlacedSegment } from '../sandbox/report.js';
import { stage } from '../sandbox/staging.js';
import { type CqeEntry, promotedKeys, type ReceiveEntry, type WqeEntry } from './entry.js';
import type { SegmentEntry } from './fields.generated.js';
import { readFindings } from './findings.js';
import { guessTransport } from './guess.js';
import { bytesOf, transportOf } from './validate.js';
import type { Wqe } from './wqe.js';

export interface ReceiveLayout extends Pick<ValidationContext, 'keys' | 'pd'> {
  /** It is an entry of a shared receive queue. */
  readonly srq?: boolean;
  /** The queue has signatures on. */
  readonly signatures?: boolean;
}

/** Where a CQE stands, which decides the owner bit of a new one. */
export interface CqePosition {
  /** The consumer's count of CQEs, not reduced to the queue's size. */
  readonly index: number;
  readonly entries: number;
}

function contains(outer: BitRange, inner: BitRange): boolean {
  return inner.bitOffset >= outer.bitOffset && inner.bitOffset + inner.width <= outer.bitOffset + outer.width;
}

const divisions = new Map<SegmentLayout, { promoted: Field[]; kept: Field[] }>();

function divide(layout: SegmentLayout): { promoted: Field[]; kept: Field[] } {
  let division = divisions.get(layout);
  if (division === undefined) {
    const promoted = (promotedKeys[layout.type] ?? []).map((key) => fieldOf(layout.type, key));
    division = { promoted, kept: layout.fields.filter((field) => !promoted.some((word) => contains(word, field))) };
    divisions.set(layout, division);
  }
  return division;
}

function describeSegment(bytes: Uint8Array, { layout, offset, size }: PlacedSegment): SegmentEntry {
  const end = offset + size;
  if (layout.opaque) return { type: 'opaque', name: layout.type, data: toHex(bytes.subarray(offset, end)) };
  const entry: Record<string, number | string> = { type: layout.type };
  for (const field of divide(layout).kept) {
    const value = readBits(bytes, offset, field);
    if (Number(value) !== field.implied) entry[field.key] = typeof value === 'bigint' ? hex(value) : value;
  }
  if (layout.payload) {
    const start = offset + layout.size;
    const length = Number(readBits(bytes, offset, fieldOf(layout.type, layout.payload.lengthField)));
    const padding = bytes.subarray(Math.min(start + length, end), end);
    entry[layout.payload.key] = toHex(bytes.subarray(start, end - padding.length));
    if (padding.some(Boolean)) entry.padding = toHex(padding);
  }
  return entry as SegmentEntry;
}

/** The parts of an entry, from the sandbox's last check. */
function describe(bytes: Uint8Array): { top: Record<string, number>; rest: Omit<ReceiveEntry, 'kind'> } {
  const placed = lastReport().segments();
  const top: Record<string, number> = {};
  for (const { layout, offset } of placed) {
    for (const field of divide(layout).promoted) top[field.key] = Number(readBits(bytes, offset, field));
  }
  const segments = placed.map((segment) => describeSegment(bytes, segment));
  return { top, rest: { hex: toHex(bytes), segments, findings: readFindings() } };
}

/** Decodes against a context that is already in the sandbox, and leaves the WQE in the staging area. */
export function decodeIn(bytes: Uint8Array, context: QueueContext, guessed = false): WqeEntry {
  stage(bytes).checkWqe(0, bytes.length, context);
  const { top, rest } = describe(bytes);
  return { kind: 'wqe', ...top, transport: context.transport, ...(guessed && { transportGuessed: true }), ...rest };
}

/** Decodes and validates any bytes as one send WQE. What is wrong with them becomes findings, never an exception. */
export function decodeWqe(wqe: Wqe | Uint8Array, context: ValidationContext = {}): WqeEntry {
  const bytes = bytesOf(wqe);
  const known = context.transport ?? transportOf(wqe);
  const queue = scratchContext(context);
  queue.transport = known ?? guessTransport(bytes);
  return decodeIn(bytes, queue, known === undefined);
}

/** Decodes a CQE of 64 or 128 bytes. */
export function decodeCqe(bytes: Uint8Array, position?: CqePosition): CqeEntry {
  const lap =
    position && Math.floor(integer('index', position.index) / Math.max(integer('entries', position.entries), 1));
  stage(requireBytes('a CQE', bytes)).checkCqe(0, bytes.length, lap && lap % 2);
  const { top, rest } = describe(bytes);
  return { kind: 'cqe', ...top, ...rest };
}

/** Decodes one receive entry, given as its whole stride. */
export function decodeReceive(bytes: Uint8Array, { srq, signatures, keys, pd }: ReceiveLayout = {}): ReceiveEntry {
  const first = srq ? 'srqNext' : signatures ? 'receiveSignature' : 'data';
  return decodeReceiveIn(requireBytes('a receive entry', bytes), scratchContext({ keys, pd }), first);
}

/** The same, against a context that is already in the sandbox. */
export function decodeReceiveIn(
  bytes: Uint8Array,
  context: QueueContext,
  first: 'srqNext' | 'receiveSignature' | 'data' = 'data',
): ReceiveEntry {
  stage(bytes).checkReceive(0, bytes.length, first, context);
  return { kind: 'receive', ...describe(bytes).rest };
}
