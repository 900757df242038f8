/** Reads the WQEs out of a whole send ring, oldest first, following them across its end. */

import { requireBytes } from '../base/values.js';
import type { ValidationContext } from '../format/context.js';
import { ctrl } from '../format/control.js';
import { BLOCK_BYTES } from '../format/field.js';
import { opcodeName } from '../format/opcodes.js';
import { claimedBytes, wqeInRing } from '../format/ring.js';
import { scratchContext, wrappedCounter } from '../sandbox/queue-context.js';
import { decodeIn } from './decode.js';
import type { WqeEntry } from './entry.js';
import { doorbellFindings, type Finding, isError, withWrapSlip } from './findings.js';
import { guessTransport } from './guess.js';
import { advancePast, validate } from './validate.js';

export interface RingValidation {
  readonly ok: boolean;
  /** In the order of posting. Each holds its own findings. */
  readonly entries: WqeEntry[];
  /** About the ring as a whole. */
  readonly findings: Finding[];
}

const COUNTER_RANGE = 0x1_0000;
const DOORBELL_RECORD_BYTES = 8;

const wrapCounter = (counter: number): number => counter & (COUNTER_RANGE - 1);

class Ring {
  readonly blocks: number;

  constructor(readonly bytes: Uint8Array) {
    this.blocks = bytes.length / BLOCK_BYTES;
    if (!Number.isInteger(Math.log2(this.blocks)) || this.blocks < 1 || this.blocks > COUNTER_RANGE) {
      throw new RangeError(
        `a ring is a power of two of 64-byte blocks, up to 4 MiB, and this has ${bytes.length} bytes`,
      );
    }
  }

  offsetOf(counter: number): number {
    return (counter % this.blocks) * BLOCK_BYTES;
  }

  blocksAt(counter: number): number {
    return Math.ceil(claimedBytes(this.bytes, this.offsetOf(counter)) / BLOCK_BYTES);
  }

  isBlank(counter: number): boolean {
    const offset = this.offsetOf(counter);
    return !this.bytes.subarray(offset, offset + BLOCK_BYTES).some(Boolean);
  }

  wqeAt(counter: number): Uint8Array {
    return wqeInRing(this.bytes, this.offsetOf(counter));
  }

  /** The indexes of the blocks that look like the start of a WQE of the ring's commonest queue pair. */
  starts(): number[] {
    const byQpn = new Map<number, number[]>();
    for (let slot = 0; slot < this.blocks; slot++) {
      const at = this.offsetOf(slot);
      const index = ctrl.index(this.bytes, at);
      if (index % this.blocks !== slot || ctrl.ds(this.bytes, at) === 0 || !opcodeName(ctrl.opcode(this.bytes, at)))
        continue;
      const indexes = byQpn.get(ctrl.qpn(this.bytes, at)) ?? [];
      indexes.push(index);
      byQpn.set(ctrl.qpn(this.bytes, at), indexes);
    }
    // A data segment at the start of a block can pass for a control segment, but seldom for a sound WQE.
    const faults = ([index = 0]: number[]): number => validate(this.wqeAt(index), { staleBytes: true }).findings.length;
    return [...byQpn.values()].sort((one, other) => other.length - one.length || faults(one) - faults(other))[0] ?? [];
  }
}

/** The end of the newest WQE, taking the 16-bit indexes to lie within half their range of each other. */
function newestEnd(ring: Ring, starts: readonly number[]): number {
  const newest = starts.reduce((best, index) => (wrapCounter(index - best) < COUNTER_RANGE / 2 ? index : best));
  return wrapCounter(newest + ring.blocksAt(newest));
}

/** The counters to read between: those given, and otherwise what the indexes in the ring show. */
function extent(
  ring: Ring,
  consumer: number | undefined,
  producer: number | undefined,
): { first: number; length: number } {
  const starts = consumer === undefined || producer === undefined ? ring.starts() : [];
  const end = producer ?? (starts.length > 0 ? newestEnd(ring, starts) : 0);
  const age = (index: number): number => wrapCounter(end - index);
  const firstLap = end <= ring.blocks && ring.starts().every((index) => index < ring.blocks);
  const oldest = starts.reduce(
    (best, index) => (age(index) <= ring.blocks && age(index) > age(best) ? index : best),
    end,
  );
  const first = consumer ?? (firstLap ? 0 : oldest);
  let length = age(first);
  // On the first lap every block in use counts, so that WQEs with wrong indexes are not passed over.
  while (producer === undefined && firstLap && first + length < ring.blocks && !ring.isBlank(first + length)) {
    length += ring.blocksAt(first + length);
  }
  return { first, length };
}

function checkDoorbellRecord(record: Uint8Array, producer: number): Finding[] {
  if (requireBytes('doorbellRecord', record).length !== DOORBELL_RECORD_BYTES) {
    throw new RangeError(`doorbellRecord must be ${DOORBELL_RECORD_BYTES} bytes, not ${record.length}`);
  }
  const words = new DataView(record.buffer, record.byteOffset, record.length);
  return doorbellFindings(words.getUint32(0), words.getUint32(4), producer);
}

/**
 * Decodes and checks the WQEs from `ring.consumer` up to `ring.producer`.
 * A counter that the context leaves out is inferred from the indexes in the ring.
 */
export function validateRing(bytes: Uint8Array, context: ValidationContext = {}): RingValidation {
  const ring = new Ring(requireBytes('a ring', bytes));
  const { transport } = context;
  const { blocks = ring.blocks, consumer, producer, doorbellRecord } = context.ring ?? {};
  if (blocks !== ring.blocks) throw new RangeError(`ring.blocks is ${blocks}, but the bytes hold ${ring.blocks}`);
  const { first, length } = extent(ring, wrappedCounter(consumer, 'consumer'), wrappedCounter(producer, 'producer'));
  const queue = scratchContext({ staleBytes: true, ...context, ring: { blocks, consumer: first, producer: first } });

  const entries: WqeEntry[] = [];
  for (let counter = first; counter < first + length; counter += ring.blocksAt(counter)) {
    const wqe = ring.wqeAt(counter);
    queue.transport = transport ?? guessTransport(wqe);
    const entry = decodeIn(wqe, queue, transport === undefined);
    advancePast(wqe.length, !entry.findings.some(isError), queue);
    entry.findings = withWrapSlip(entry.findings, bytes.length - ring.offsetOf(counter));
    entries.push(entry);
    // Past an overrun the blocks repeat, and would only repeat the finding.
    if (counter + ring.blocksAt(counter) - first > blocks) break;
  }
  const findings = doorbellRecord === undefined ? [] : checkDoorbellRecord(doorbellRecord, first + length);
  return { ok: ![...findings, ...entries.flatMap((entry) => entry.findings)].some(isError), entries, findings };
}
