/** Decodes and judges the bytes that the scanner found. */
import { notOneOf } from '../base/values.js';
import { BLOCK_BYTES } from '../format/field.js';
import { transports } from '../format/opcodes.js';
import { claimedBytes } from '../format/ring.js';
import { blaming } from '../input/json.js';
import { Checker } from '../wqe/checker.js';
import {
  type CqeEntry,
  decodeCqe,
  decodeReceive,
  decodeWqe,
  type Finding,
  type Transport,
  type ValidationContext,
  validateRing,
  type WqeEntry,
} from '../wqe/index.js';
import type { DecodedEntry, DumpCqe, DumpEntry, DumpWqe, LogEntry, ReportedCqe } from './entry.js';
import type { LoggedFailure } from './failures.js';
import {
  defined,
  type ForcedKind,
  type FoundCqe,
  type FoundJson,
  type FoundRaw,
  type FoundReport,
  type FoundWqe,
  forcedKinds,
  type Origin,
  placeOf,
} from './found.js';
import { readJsonRow } from './json-entry.js';
import { explainReport, reportedCqe } from './reported.js';

export type { DumpEntry };

export interface EntryOptions {
  /** For WQEs in JSON that do not name theirs, and for all others. Default: what the log says, or else a guess. */
  readonly transport?: Transport | undefined;
  /** What bytes are when no program announced them. Default: WQEs or CQEs, whichever they look like. */
  readonly as?: ForcedKind | undefined;
  /** What is known about the queue, for judging the WQEs. */
  readonly context?: ValidationContext | undefined;
  /** @internal Take the WQEs as posted one after another on one queue. */
  readonly sequence?: boolean | undefined;
  /** @internal Told of findings about a ring as a whole. */
  readonly onRingFinding?: (finding: Finding) => void;
}

const contexts = new WeakMap<object, ValidationContext>();

/** An entry with its bytes edited, judged by what the log said of the original. */
export function decodeAgain(entry: DecodedEntry, bytes: Uint8Array): DecodedEntry {
  const { origin } = entry;
  if (entry.kind === 'cqe') return decodedCqe(bytes, origin);
  if (entry.kind === 'receive') return { ...decodeReceive(bytes), origin };
  // The transport is pinned, or an edit could be explained away by a new guess.
  const { transport, transportGuessed } = entry;
  const edited = judged(bytes, { ...contexts.get(entry), transport }, origin);
  return transportGuessed ? { ...edited, transportGuessed } : edited;
}

export function explained(entry: CqeEntry & { origin: Origin }): DumpCqe {
  return entry.syndrome === undefined
    ? entry
    : { ...entry, explanation: explainReport({ fields: entry }, entry.origin) };
}

const MISSING_INLINE_HEADER = { syndrome: 0x01, vendorSyndrome: 0x68 };

/** What a CQE proves about the queue that its WQE was on. */
function contextFrom({ fields }: LoggedFailure): ValidationContext {
  const { qpn, wqeCounter, syndrome, vendorSyndrome } = fields;
  // Only some cards need the header inline, and these codes are how they say so.
  const needsInlineHeader =
    syndrome === MISSING_INLINE_HEADER.syndrome && vendorSyndrome === MISSING_INLINE_HEADER.vendorSyndrome;
  return defined<ValidationContext>({
    qpn,
    ring: wqeCounter === undefined ? undefined : { producer: wqeCounter },
    device: needsInlineHeader ? 'connectx-4-lx' : undefined,
  });
}

/** mlx5e drives IPoIB interfaces too, and only their names show it. */
function loggedTransport({ transport }: FoundWqe, failure: LoggedFailure | undefined): Transport | undefined {
  return transport === 'eth' && /^ib/.test(failure?.found.origin.device ?? '') ? 'ipoib' : transport;
}

/** Turns what the scanner found into entries. */
export class EntryMaker {
  readonly #options: EntryOptions;
  readonly #context: ValidationContext;
  #checker: Checker | undefined;

  constructor(options: EntryOptions) {
    const { context, transport = context?.transport, as } = options;
    if (transport !== undefined && !transports.includes(transport)) notOneOf('transport', transport, transports);
    if (as !== undefined && !forcedKinds.includes(as)) notOneOf('as', as, forcedKinds);
    this.#options = options;
    this.#context = defined<ValidationContext>({ ...context, transport });
  }

  release(): void {
    this.#checker?.release();
    this.#checker = undefined;
  }

  wqe(found: FoundWqe, failure: LoggedFailure | undefined): DumpWqe {
    const transport = this.#context.transport ?? loggedTransport(found, failure);
    const isInSequence = this.#options.sequence || this.#context.ring !== undefined;
    if (!failure && !found.origin.isCutOff && (isInSequence || !found.isFromRing))
      return this.#checked(found.bytes, transport, found.origin);
    const known = defined<ValidationContext>({ ...this.#context, transport });
    return judged(
      found.bytes,
      { staleBytes: found.isFromRing, ...(failure && contextFrom(failure)), ...known },
      found.origin,
    );
  }

  cqe(found: FoundCqe | FoundReport, origin: Origin, wqe?: DumpWqe): DumpCqe | ReportedCqe {
    const joined = wqe && { wqe: { origin: wqe.origin, findings: wqe.findings } };
    const entry = found.type === 'cqe' ? decodedCqe(found.bytes, origin) : reportedCqe(found, origin);
    return { ...entry, ...joined };
  }

  fromJson({ value, origin }: FoundJson): LogEntry {
    return blaming(placeOf(origin), () => {
      const row = readJsonRow(value, origin);
      if ('kind' in row) return row;
      const kind = this.#options.as ?? row.as;
      if (kind === 'cqe') return decodedCqe(row.bytes, origin);
      if (kind === 'receive' || kind === 'srq') return this.#receive(row.bytes, kind, origin);
      return this.#checked(row.bytes, row.transport ?? this.#context.transport, origin);
    });
  }

  fromRaw({ kind, bytes, origin }: FoundRaw): DumpEntry[] {
    return blaming(placeOf(origin), () => {
      if (kind !== 'ring') return [this.#receive(bytes, kind, origin)];
      const { entries, findings } = validateRing(bytes, this.#context);
      for (const finding of findings) this.#options.onRingFinding?.(finding);
      const slotOf = ({ index = 0 }: WqeEntry): Origin => ({ offset: (index * BLOCK_BYTES) % bytes.length });
      return entries.map((entry) => ({ ...entry, origin: origin.line === undefined ? slotOf(entry) : origin }));
    });
  }

  #receive(bytes: Uint8Array, kind: 'receive' | 'srq', origin: Origin): DumpEntry {
    return { ...decodeReceive(bytes, { ...this.#context, srq: kind === 'srq' }), origin };
  }

  /** Keeps one context in the sandbox, as loading its keys for each WQE would be slow. */
  #checked(bytes: Uint8Array, transport: Transport | undefined, origin: Origin): DumpWqe {
    this.#checker ??= new Checker(this.#context, this.#options.sequence);
    return { ...this.#checker.decode(bytes, transport), origin };
  }
}

function judged(bytes: Uint8Array, context: ValidationContext, origin: Origin): DumpWqe {
  const entry = { ...decodeWqe(bytes, context), origin };
  if (origin.isCutOff) entry.findings = findingsBeforeCut(bytes, { ...context, transport: entry.transport });
  contexts.set(entry, context);
  return entry;
}

/** A cut-off paste is not the WQE's fault, so it is judged at its full length, and only on the bytes that are there. */
function findingsBeforeCut(bytes: Uint8Array, context: ValidationContext): Finding[] {
  const whole = new Uint8Array(Math.max(bytes.length, claimedBytes(bytes, 0)));
  whole.set(bytes);
  // What else the missing bytes could be decides whether a finding hangs on them.
  const [withZeros, withOnes] = [whole, whole.slice().fill(1, bytes.length)].map(
    (each) => decodeWqe(each, context).findings,
  );
  const isSure = ({ rule, offset }: Finding): boolean =>
    offset < bytes.length && !!withOnes?.some((other) => other.rule === rule && other.offset === offset);
  return withZeros?.filter(isSure) ?? [];
}

function decodedCqe(bytes: Uint8Array, origin: Origin): DumpCqe {
  return explained({ ...decodeCqe(bytes), origin });
}
