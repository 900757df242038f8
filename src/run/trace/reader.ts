/** Replays a trace, so that each WQE is judged against its queue and keys as they were. */
import * as v from 'valibot';
import { InputError } from '../../base/errors.js';
import { fromHex } from '../../base/hex.js';
import { type DumpEntry, explained } from '../../dump/entries.js';
import type { Origin, Problem } from '../../dump/found.js';
import { decodeCqe } from '../../wqe/decode.js';
import type { Finding } from '../../wqe/findings.js';
import { deviceFinding } from '../device-findings.js';
import { counter, eventSchemas, onQueue, type QueueName } from '../events.js';
import { Mirror } from '../mirror.js';
import type { WatchedQueue } from '../watched-queue.js';
import { isTraceHeader, TRACE_VERSION } from './format.js';

const MAX_HEX_DIGITS = 2048;
const hex = v.pipe(v.string(), v.maxLength(MAX_HEX_DIGITS));

const rowSchemas = [
  v.object({ kind: v.literal('wqe'), ...onQueue, counter, hex }),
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

  constructor(private readonly listeners: TraceListeners) {}

  /** Throws a RangeError for a line that makes no sense. */
  take(value: unknown, line: number): DumpEntry | undefined {
    if (typeof value !== 'object' || value === null || !('kind' in value || 'format' in value)) {
      throw new RangeError('each line of a trace is an object with a "kind"');
    }
    if (!('kind' in value)) {
      checkVersion(value);
      // Traces may have been joined end to end.
      this.#mirror.clear();
      return undefined;
    }
    // EFA's entries, and whatever a later release adds.
    if (!KNOWN_KINDS.has(value.kind)) return undefined;
    const row = parseRow(value);
    if (row.kind === 'wqe' || row.kind === 'cqe') {
      const queue = this.#queue(row);
      const origin: Origin = { line, process: queue.process, device: queue.info.device };
      const bytes = fromHex(row.hex);
      return row.kind === 'wqe'
        ? { ...queue.decode(bytes, row.counter), origin }
        : explained({ ...decodeCqe(bytes), origin });
    }
    this.#mirror.apply(row);
    if (row.kind === 'fault') {
      const queue = this.#queue(row);
      const finding = deviceFinding(row, queue.info.blocks);
      this.listeners.onRingFinding({ ...finding, message: `line ${line}, ${queue.place}: ${finding.message}` });
    }
    return undefined;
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
  if (unfinishedLine === undefined) return;
  listeners.onProblem({ kind: 'cut-off', line: unfinishedLine, message: 'the trace ends in the middle of a line' });
}
