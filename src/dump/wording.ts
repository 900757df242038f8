/** The phrases that the terminal and the page share. */
import { hex } from '../base/hex.js';
import { describeCodes, explanationLines } from '../causes/causes.js';
import { opcodeName } from '../format/opcodes.js';
import type { FailedEntry, Flushes } from './digest.js';
import type { DumpEntry } from './entries.js';
import { placeOf } from './found.js';
import { RESPONDER_ERROR } from './hex/shapes.js';

const MAX_NAMED = 4;

export const capitalised = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);
export const counted = (count: number, one: string, many = `${one}s`): string => `${count} ${count === 1 ? one : many}`;

export function headline({ explanation: { status, side } }: FailedEntry): string {
  return capitalised(side ? `${status} on the ${side} queue` : status);
}

/** Where an entry is and who printed it. */
export function whereabouts({ origin }: DumpEntry): string[] {
  const { host, device } = origin;
  const program = origin.program ?? origin.process;
  return [placeOf(origin), program && `from ${program}`, host && `host ${host}`, device && `device ${device}`].flatMap(
    (part) => part ?? [],
  );
}

/** Which request failed. */
export function subject({ opcode, qpn, wqeCounter, wqeOpcode }: FailedEntry): string[] {
  const operation =
    wqeOpcode === undefined || opcode === RESPONDER_ERROR
      ? undefined
      : (opcodeName(wqeOpcode) ?? `opcode ${hex(wqeOpcode)}`);
  return [
    qpn ? `QP ${hex(qpn)}` : undefined,
    wqeCounter === undefined ? undefined : `WQE ${wqeCounter}`,
    operation,
  ].flatMap((part) => part ?? []);
}

export function codesOf(entry: FailedEntry): string {
  return `${describeCodes(entry)} (${entry.explanation.verbsStatus})`;
}

/** What the WQE behind a failure shows, one sentence for each finding. */
export function guiltyBytes({ wqe }: FailedEntry): string[] {
  if (!wqe) return [];
  const place = `the WQE at ${placeOf(wqe.origin)}`;
  if (wqe.findings.length === 0) return [`none in ${place}: its bytes are sound, so look at its keys and its queue`];
  return wqe.findings.map(
    ({ field, offset, message }) => `byte ${offset}${field ? ` (${field})` : ''} of ${place}: ${message}`,
  );
}

/** All that there is to say about a failure, as labelled lines. */
export function failureLines(entry: FailedEntry): [label: string, text: string][] {
  const labelled = (label: string, texts: readonly string[]): [string, string][] =>
    texts.filter(Boolean).map((text) => [label, text]);
  const [meaning = ['', ''], ...rest] = explanationLines(entry.explanation);
  return [
    ...labelled('Found', [whereabouts(entry).join(', ')]),
    ...labelled('Request', [subject(entry).join(', '), entry.origin.request ?? '']),
    ...labelled('Codes', [codesOf(entry)]),
    meaning,
    ...labelled('Guilty bytes', guiltyBytes(entry)),
    ...rest,
    ...labelled('Note', entry.origin.notes ?? []),
  ];
}

export function describeFlushes({ count, entries }: Flushes): string {
  const some = (names: string[]): string =>
    names.slice(0, MAX_NAMED).join(', ') + (names.length > MAX_NAMED ? ', ...' : '');
  const queues = [...new Set(entries.flatMap(({ qpn }) => (qpn ? hex(qpn) : [])))];
  const onQueues = queues.length > 0 ? ` on QP ${some(queues)}` : '';
  return `${counted(count, 'flushed request')}${onQueues} (${some(entries.map(({ origin }) => placeOf(origin)))})`;
}

export const FLUSHES_MEANING = 'A queue that has failed flushes all that is left in it. These are effects, not causes.';
