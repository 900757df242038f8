/** Replays a trace, so that each WQE is judged against its queue and keys as they were. */
import * as v from 'valibot';
import { InputError } from '../../base/errors.js';
import { fromHex } from '../../base/hex.js';
import { type DumpEntry, explained } from '../../dump/entries.js';
import type { Origin, Problem } from '../../dump/found.js';
import { EntryBuffer } from '../../sandbox/entry-buffer.js';
import { decodeCqe } from '../../wqe/decode.js';
import type { Finding } from '../../wqe/findings.js';
import { Escapes } from '../escapes.js';
import { counter, eventSchemas, onQueue, type QueueName, site } from '../events.js';
import { describePlace, describeProcess } from '../findings.js';
import { Judge } from '../judge.js';
import { Mirror } from '../mirror.js';
import { RECEIVE_HEADERS, type TappedEntry } from '../tap-listener.js';
import type { WatchedQueue } from '../watched-queue.js';
import { isTraceHeader, TRACE_VERSION } from './format.js';

const MAX_HEX_DIGITS = 2048;
const hex = v.pipe(v.string(), v.maxLength(MAX_HEX_DIGITS));

const rowSchemas = [
  v.object({ kind: v.literal('wqe'), ...onQueue, counter, site, hex }),
  v.object({
    kind: v.literal('receive'),
    ...onQueue,
    counter,
    pd: counter,
    header: v.picklist(RECEIVE_HEADERS),
    taken: v.optional(v.boolean()),
    site,
    hex,
  }),
  v.object({ kind: v.literal('cqe'), ...onQueue, hex }),
  ...eventSchemas,
] as const;
const rowSchema = v.variant('kind', rowSchemas);
const KNOWN_KINDS: ReadonlySet<unknown> = new Set(rowSchemas.map(({ entries }) => entries.kind.literal));

export interface TraceListeners {
  /** A mistake that only the device saw. */
  onRingFinding(finding: Finding): void;
  onProblem(problem: Problem): void;
}

function checkVersion(header: object): void {
  const { version } = header as { version?: unknown };
  if (version === TRACE_VERSION) return;
  throw new RangeError(`the trace has version ${JSON.stringify(version)}, and this wqekit reads ${TRACE_VERSION}`);
}

function parseRow(value: object): v.InferOutput<typeof rowSchema> {
  const { success, output, issues } = v.safeParse(rowSchema, value);
  if (success) return output;
  throw new RangeError(`${v.getDotPath(issues[0])}: ${issues[0].message}`);
}

class Replay {
  readonly #mirror = new Mirror();
  readonly #running = new Set<number>();
  #escapes = new Escapes();
  #line = 0;
  #awaitsEnd = false;
  readonly #judge = new Judge(
    {
      onFinding: ({ rule, severity, field, offset, message, entry, ...place }) => {
        // A finding in a WQE's bytes comes with its entry.
        if (entry?.kind === 'wqe') return;
        const located = `line ${this.#line}, ${describePlace(place)}: ${message}`;
        this.listeners.onRingFinding({ rule, severity, field, offset, message: located });
      },
    },
    { wordsRepeats: true },
  );
  readonly #buffer = new EntryBuffer(MAX_HEX_DIGITS / 2);

  constructor(private readonly listeners: TraceListeners) {}

  /** Says so if the trace has ended before its run did, or if a process escaped it. */
  end(): void {
    if (this.#running.size > 0) this.#reportGap('the trace ends before the processes that it records do');
    else if (this.#awaitsEnd) this.#reportGap('the trace lacks its last line, so the rest of the run may be missing');
    for (const problem of this.#escapes.problems) this.#reportGap(problem);
    this.#escapes = new Escapes();
    this.#running.clear();
  }

  #reportGap(message: string): void {
    this.listeners.onProblem({ kind: 'cut-off', line: this.#line, message });
  }

  /** Throws a RangeError for a line that makes no sense. */
  take(value: unknown, line: number): DumpEntry | undefined {
    this.#line = line;
    if (typeof value !== 'object' || value === null || !('kind' in value || 'format' in value)) {
      throw new RangeError('each line of a trace is an object with a "kind"');
    }
    if (!('kind' in value)) {
      checkVersion(value);
      // Traces may have been joined end to end.
      this.end();
      this.#mirror.clear();
      this.#awaitsEnd = 'hasEnd' in value;
      return undefined;
    }
    if (value.kind === 'end') this.#awaitsEnd = false;
    // EFA's entries, and whatever a later release adds.
    if (!KNOWN_KINDS.has(value.kind)) return undefined;
    const row = parseRow(value);
    if (row.kind === 'wqe' || row.kind === 'cqe') {
      const queue = this.#queue(row);
      const origin: Origin = { line, process: describeProcess(queue.place), device: queue.info.device };
      return row.kind === 'wqe'
        ? { ...this.#judge.judgeWqe(this.#stage(row)), origin }
        : explained({ ...decodeCqe(fromHex(row.hex)), origin });
    }
    if (row.kind === 'receive') {
      this.#judge.onReceive(this.#stage(row), row);
      return undefined;
    }
    this.#mirror.apply(row);
    this.#escapes.onEvent(row);
    if (row.kind === 'fault') this.#queue(row);
    if (row.kind === 'process') this.#running.add(row.process);
    if (row.kind === 'exit') this.#running.delete(row.process);
    if (row.kind === 'exit' && row.damaged) this.#reportGap('a process wrote over its records, so WQEs are missing');
    this.#judge.onEvent(row, this.#mirror);
    return undefined;
  }

  #stage(row: QueueName & { counter: number; site?: number; hex: string }): TappedEntry {
    const bytes = fromHex(row.hex);
    const buffer = this.#buffer;
    buffer.bytes.fill(0).set(bytes);
    return {
      queue: this.#queue(row),
      buffer,
      offset: 0,
      length: bytes.length,
      counter: row.counter,
      site: row.site ?? 0,
    };
  }

  #queue(name: QueueName): WatchedQueue {
    const queue = this.#mirror.queue(name);
    if (queue) return queue;
    throw new RangeError(`nothing before this describes queue pair ${name.qpn} of process ${name.process}`);
  }
}

export async function* readTrace(
  lines: AsyncIterable<{ text: string; line: number }>,
  listeners: TraceListeners,
): AsyncGenerator<DumpEntry> {
  const replay = new Replay(listeners);
  let hasBegun = false;
  let unfinishedLine: number | undefined;
  for await (const { text, line } of lines) {
    hasBegun ||= isTraceHeader(text);
    if (!hasBegun || text.trim() === '') continue;
    if (unfinishedLine !== undefined) throw new InputError(`line ${unfinishedLine}: this is not valid JSON`);
    let entry: DumpEntry | undefined;
    try {
      entry = replay.take(JSON.parse(text), line);
    } catch (error) {
      if (error instanceof RangeError) throw new InputError(`line ${line}: ${error.message}`);
      if (!(error instanceof SyntaxError)) throw error;
      unfinishedLine = line;
    }
    if (entry) yield entry;
  }
  if (unfinishedLine === undefined) replay.end();
  else
    listeners.onProblem({ kind: 'cut-off', line: unfinishedLine, message: 'the trace ends in the middle of a line' });
}
