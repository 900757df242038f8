/** The software NIC's schedules: their names, their settings, and the journal of what the hostile one did. */
import { choice, integer, requireList } from '../base/values.js';

/** What the hostile device may do. native/nic/schedule/liberty.h has the same names. */
export const LIBERTIES = {
  'early-fetch': 'fetches a WQE at the instant of its doorbell',
  'late-fetch': 'leaves a WQE in its ring long after its doorbell',
  'late-read': 'reads a source late',
  reread: 'reads a source again after the peer has had it',
  'late-data': 'places data late',
  poison: "fills a read's target with 0xdb until its data is due",
  passing: 'lets an unfenced WQE pass a read, an atomic, a copy or a UMR',
  'queue-order': 'serves queue pairs in any order, and starves one',
  'dc-order': "serves a DC initiator's streams and targets in any order",
  'late-completion': "holds a send's completion, even past that of the reply",
  'relaxed-order': 'lands writes through relaxed-ordering keys in any order',
  'srd-order': "shuffles EFA's SRD messages",
  'byte-order': "places a message's end before its start (off unless asked for)",
} as const;

export type Liberty = keyof typeof LIBERTIES;
export const LIBERTY_NAMES = Object.keys(LIBERTIES) as Liberty[];

export const SCHEDULES = ['in-order', 'hostile'] as const;
export type Schedule = (typeof SCHEDULES)[number];
export const DEFAULT_SEED = 1;

export interface ScheduleOptions {
  /** Decides every choice that the device makes. The default is 1. */
  readonly seed?: number;
  /** Takes no liberties but these. The default is all except `byte-order`. */
  readonly only?: readonly Liberty[];
  /** Never takes these. */
  readonly without?: readonly Liberty[];
  /** Also takes `byte-order`, which breaks programs that poll a message's last byte. */
  readonly byteOrder?: boolean;
}

export interface LibertyTaken {
  readonly liberty: Liberty;
  /** Such as "the atomic on QP 0x102 landed before the write that was posted earlier on QP 0x101". */
  readonly description: string;
}

const OPTION_NAMES: readonly (keyof ScheduleOptions)[] = ['seed', 'only', 'without', 'byteOrder'];

function checkedLiberties(name: string, liberties: readonly Liberty[]): readonly Liberty[] {
  for (const liberty of requireList(name, liberties)) choice(`a liberty in ${name}`, liberty, LIBERTY_NAMES);
  return liberties;
}

/** The NIC's settings, in the order in which it must be given them. */
export function scheduleSettings(schedule: Schedule, options: ScheduleOptions = {}): Record<string, string> {
  choice('schedule', schedule, SCHEDULES);
  if (typeof options !== 'object' || options === null) {
    throw new TypeError('options must be an object, such as { seed: 7 }');
  }
  for (const name of Object.keys(options)) choice('an option', name, OPTION_NAMES);
  const { seed = DEFAULT_SEED, only, without = [], byteOrder = false } = options;
  choice('byteOrder', byteOrder, [true, false]);
  const wanted = new Set(
    only !== undefined ? checkedLiberties('only', only) : LIBERTY_NAMES.filter((name) => name !== 'byte-order'),
  );
  if (byteOrder) wanted.add('byte-order');
  for (const liberty of checkedLiberties('without', without)) wanted.delete(liberty);
  return { seed: String(integer('seed', seed)), liberties: [...wanted].join(',') || 'none', schedule };
}

/** The entries of one process's journal, oldest first. Times are in nanoseconds, by a clock that processes share. */
export function parseJournal(text: string): (LibertyTaken & { readonly time: number })[] {
  return [...text.matchAll(/^(\d+) (\d+) ([a-z-]+) ([ -~]+)$/gm)]
    .sort((one, other) => Number(one[2]) - Number(other[2]))
    .map(([, time, , liberty, description = '']) => ({ time: Number(time), liberty: liberty as Liberty, description }));
}
