/** What the reader gives: plain data, the same as `wqekit decode --json` prints. */
import type { CommandFields } from '../causes/commands.js';
import type { EventFields } from '../causes/events.js';
import type { Explanation } from '../causes/explanation.js';
import type { CqeFields, StatusName } from '../format/statuses.js';
import type { CqeEntry, ReceiveEntry, WqeEntry } from '../wqe/entry.js';
import type { Finding } from '../wqe/findings.js';
import type { Origin } from './found.js';

interface Located {
  origin: Origin;
}

interface Explained extends Located {
  /** On every failed completion. */
  explanation?: Explanation;
  /** The WQE that this completion is about, if the input holds it. It is an entry of its own too. */
  wqe?: { origin: Origin; findings: Finding[] };
}

interface Told extends Located {
  findings: Finding[];
  explanation: Explanation;
}

export interface DumpWqe extends WqeEntry, Located {}
export interface DumpCqe extends CqeEntry, Explained {}

/** A failed completion that the log gives in words. It has no bytes, and only the fields that the words reveal. */
export interface ReportedCqe extends CqeFields, Explained {
  kind: 'cqe';
  /** The `IBV_WC_` name in lower case. */
  status?: StatusName;
  findings: Finding[];
}

/** An asynchronous event. */
export interface DumpEvent extends EventFields, Told {
  kind: 'event';
}

/** A verb or a firmware command that failed. */
export interface DumpCommand extends CommandFields, Told {
  kind: 'command';
}

/** A failed completion of an EFA card. */
export interface EfaCqe extends Told {
  kind: 'efa-cqe';
  status: StatusName;
  vendorError?: number;
  qpn?: number;
}

export type DecodedEntry = DumpWqe | DumpCqe | (ReceiveEntry & Located);
export type DumpEntry = DecodedEntry | ReportedCqe;
/** What the option `all` gives. */
export type LogEntry = DumpEntry | DumpEvent | DumpCommand | EfaCqe;

export type FailedEntry = Extract<LogEntry, { kind: 'cqe' | 'event' | 'command' | 'efa-cqe' }> & {
  explanation: Explanation;
};

export const isFailed = (entry: LogEntry): entry is FailedEntry =>
  'explanation' in entry && entry.explanation !== undefined;
export const isFlush = ({ explanation }: FailedEntry): boolean => explanation.verbsStatus === 'IBV_WC_WR_FLUSH_ERR';
/** An event that a healthy job gets too. */
export const isRoutine = ({ kind, findings }: FailedEntry): boolean => kind === 'event' && findings.length === 0;
