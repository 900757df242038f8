/** The phrases that the terminal and the page share. */
import { hex } from '../base/hex.js';
import { describeCodes } from '../causes/causes.js';
import { explanationLines } from '../causes/explanation.js';
import { CqeOpcode, opcodeName } from '../format/opcodes.js';
import type { Fold } from './digest.js';
import type { FailedEntry, LogEntry } from './entry.js';
import { placeOf } from './found.js';

const MAX_NAMED = 4;

export const capitalised = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);
export const counted = (count: number, one: string, many = `${one}s`): string => `${count} ${count === 1 ? one : many}`;
const present = (parts: readonly (string | false | undefined)[]): string[] =>
  parts.filter((part): part is string => !!part);

export function headline({ kind, explanation: { status, side } }: FailedEntry): string {
  if (kind === 'command') return status;
  if (kind === 'event') return `Asynchronous event: ${status}`;
  return capitalised(side ? `${status} on the ${side} queue` : kind === 'efa-cqe' ? `${status} on EFA` : status);
}

/** Where an entry is and who printed it. */
export function whereabouts({ origin }: LogEntry): string[] {
  const { host, rank, device } = origin;
  const program = origin.program ?? origin.process;
  const ranked = rank !== undefined && `rank ${rank}`;
  return present([
    placeOf(origin),
    program && `from ${program}`,
    host && `host ${host}`,
    ranked,
    device && `device ${device}`,
  ]);
}

/** Which request or object failed. */
export function subject(entry: FailedEntry): string[] {
  if (entry.kind === 'command') return [];
  const queuePair = !!entry.qpn && `QP ${hex(entry.qpn)}`;
  if (entry.kind === 'efa-cqe') return present([queuePair]);
  if (entry.kind === 'event')
    return present([queuePair, !!entry.cqn && `CQ ${hex(entry.cqn)}`, !!entry.port && `port ${entry.port}`]);
  const { opcode, wqeCounter, wqeOpcode } = entry;
  const hasOperation = wqeOpcode !== undefined && opcode !== CqeOpcode.RESP_ERR;
  const operation = hasOperation && (opcodeName(wqeOpcode) ?? `opcode ${hex(wqeOpcode)}`);
  return present([queuePair, wqeCounter !== undefined && `WQE ${wqeCounter}`, operation]);
}

/** The numbers that the log gave. */
export function codesOf(entry: FailedEntry): string[] {
  if (entry.kind === 'cqe') return present(describeCodes(entry).split(', '));
  if (entry.kind === 'efa-cqe')
    return present([entry.vendorError !== undefined && `vendor error ${entry.vendorError}`]);
  const syndrome = entry.syndrome !== undefined && `syndrome ${hex(entry.syndrome)}`;
  if (entry.kind === 'event') return present([syndrome]);
  const { status, errno } = entry;
  const number = status !== undefined && (syndrome ? `status ${hex(status)}` : `errno ${status}`);
  return present([number, syndrome, errno !== undefined && `errno ${errno}`]);
}

/** Whether the entry has codes that a public report might explain, so that the lack of one is worth saying. */
export function hasOpaqueCodes(entry: FailedEntry): boolean {
  return entry.kind === 'cqe' ? entry.vendorSyndrome !== undefined : entry.kind === 'command' && !!entry.syndrome;
}

/** What the WQE behind a failure shows, one sentence for each finding. */
export function guiltyBytes(entry: FailedEntry): string[] {
  const wqe = entry.kind === 'cqe' && entry.wqe;
  if (!wqe) return [];
  const place = `the WQE at ${placeOf(wqe.origin)}`;
  if (wqe.origin.isCutOff && wqe.findings.length === 0)
    return [`none in what the log holds of ${place}, which is cut off`];
  if (wqe.findings.length === 0) return [`none in ${place}: its bytes are sound, so look at its keys and its queue`];
  return wqe.findings.map(
    ({ field, offset, message }) => `byte ${offset}${field ? ` (${field})` : ''} of ${place}: ${message}`,
  );
}

/** All that there is to say about a failure, as labelled lines. */
export function failureLines(entry: FailedEntry): [label: string, text: string][] {
  const labelled = (label: string, texts: readonly (string | undefined)[]): [string, string][] =>
    present(texts).map((text) => [label, text]);
  const [meaning = ['', ''], ...rest] = explanationLines(entry.explanation, hasOpaqueCodes(entry));
  const [codes, name] = [codesOf(entry).join(', '), entry.explanation.verbsStatus];
  return [
    ...labelled('Found', [whereabouts(entry).join(', ')]),
    ...labelled(entry.kind === 'event' ? 'On' : 'Request', [subject(entry).join(', '), entry.origin.request]),
    ...labelled('Codes', [codes && name ? `${codes} (${name})` : codes || name]),
    meaning,
    ...labelled('Guilty bytes', guiltyBytes(entry)),
    ...rest,
    ...labelled('Note', entry.origin.notes ?? []),
  ];
}

function some(names: readonly string[]): string {
  const different = [...new Set(names)];
  return different.slice(0, MAX_NAMED).join(', ') + (different.length > MAX_NAMED ? ', ...' : '');
}

/** A fold's headline, and what it means. */
export function describeFold({ type, count, entries, first }: Fold): [title: string, meaning: string] {
  const places = `(${some(entries.map(({ origin }) => placeOf(origin)))})`;
  if (type === 'routine') {
    const names = some(entries.map(({ explanation }) => explanation.status));
    return [`${counted(count, 'routine event')}: ${names} ${places}`, 'A healthy job gets these too.'];
  }
  const queues = some(entries.flatMap((entry) => ('qpn' in entry && entry.qpn ? hex(entry.qpn) : [])));
  const onQueues = queues && ` on QP ${queues}`;
  if (first) {
    const title = `The error of ${placeOf(first.origin)} ${count === 1 ? 'again' : `${count} more times`}${onQueues} ${places}`;
    return [title, `${headline(first)}, with the same codes.`];
  }
  const meaning = 'A queue that has failed flushes all that is left in it. These are effects, not causes.';
  return [`${counted(count, 'flushed request')}${onQueues} ${places}`, meaning];
}
