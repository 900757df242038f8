// The CQE reader. The card writes these bytes, so nothing in them is trusted to be in range.
import * as layout from '../layout.generated';
import { CQE_SIZE, CqeOpcode, OCTOWORD_BYTES } from '../layout.generated';
import { COUNTER_MASK } from '../sizes';
import { findQueue } from './directory';
import { CompletionRing, CqeProblem, Polled, QueueState } from './records.generated';
import { blocksOfEntry, ID_MASK, outstandingBlocks } from './state';

const POLLED_BYTES = u32(offsetof<Polled>());
const CONSUMER_MASK: u32 = 0xffffff;
/** Marks a CQE whose queue pair has been reset. No queue pair has this number: it addresses multicast groups. */
const DROPPED_QPN: u32 = 0xffffff;

/** The byte that the card writes last. */
const OP_OWN = layout.CQE_OP_OWN_OFFSET;

/** The second half of the CQE with this counter. A 128-byte entry ends with the usual 64. */
// @inline
function cqeAt(cq: CompletionRing, counter: u32): usize {
  return cq.ring + ((counter & (cq.entries - 1)) + 1) * cq.stride - CQE_SIZE;
}

/** An atomic load, which keeps the reads of the rest of the CQE from running ahead of it. */
// @inline
function readOpOwn(cqe: usize): u32 {
  return atomic.load<u8>(cqe, OP_OWN);
}

/** The owner bit flips with each lap. */
// @inline
function isOurs(opOwn: u32, counter: u32, entries: u32): bool {
  return (
    (opOwn & layout.CQE_OWNER_BITS) === u32((counter & entries) !== 0) &&
    opOwn >> layout.CQE_OPCODE_SHIFT !== CqeOpcode.INVALID
  );
}

/** Frees the completed WQE's blocks and all before them. False if no such WQE is outstanding. */
// @inline
function retireSend(queue: QueueState, counter: u32, polled: Polled): bool {
  const reach = (queue.producer - counter) & COUNTER_MASK;
  if (reach - 1 >= outstandingBlocks(queue)) return false;
  const entry = load<u64>(queue.ids + (counter & queue.mask) * sizeof<u64>());
  queue.consumer = counter + min(blocksOfEntry(entry), reach);
  polled.id = entry & ID_MASK;
  return true;
}

/** Receives complete in order, each with a CQE of its own. */
// @inline
function retireReceive(queue: QueueState, polled: Polled): bool {
  if (queue.receiveConsumer === queue.receiveProducer) return false;
  polled.id = load<u64>(queue.receiveIds + (queue.receiveConsumer++ & (queue.receiveEntries - 1)) * sizeof<u64>());
  return true;
}

function retireAny(polled: Polled, cqe: usize, opOwn: u32): CqeProblem {
  polled.id = 0;
  if (polled.queue === 0) return CqeProblem.Unexpected;
  const queue = changetype<QueueState>(polled.queue);
  const opcode = i32(opOwn >> layout.CQE_OPCODE_SHIFT);
  const isSend = opcode === CqeOpcode.REQ || opcode === CqeOpcode.REQ_ERR;
  const isReceive = !isSend && (opcode <= CqeOpcode.RESP_SEND_INV || opcode === CqeOpcode.RESP_ERR);
  const isRetired = isSend
    ? retireSend(queue, layout.cqeWqeCounter(cqe), polled)
    : isReceive && retireReceive(queue, polled);
  if (!isRetired) return CqeProblem.Unexpected;
  if (opcode >= CqeOpcode.REQ_ERR) return CqeProblem.Error;
  // The payload is in the CQE, and the sandbox cannot reach the buffer that it belongs in.
  return (opOwn & layout.CQE_FORMAT_BITS) === 0 ? CqeProblem.None : CqeProblem.CarriesData;
}

/** Takes up to `limit` completions into `Polled` records at `out`, and returns how many. Counts `cq.failures`. */
export function pollCompletions(cq: CompletionRing, out: usize, limit: u32): u32 {
  const entries = cq.entries;
  const outEnd = out + limit * POLLED_BYTES;
  const lapEnd = cq.consumer + entries;
  let consumer = cq.consumer;
  let next = out;
  let queue: usize = 0;
  // Compared unswapped, together with the WQE's opcode, since most CQEs are like the one before.
  let lastIdentity: u32 = 0;
  cq.failures = 0;

  for (; next !== outEnd && consumer !== lapEnd; consumer++) {
    const cqe = cqeAt(cq, consumer);
    const opOwn = readOpOwn(cqe);
    if (!isOurs(opOwn, consumer, entries)) break;
    const identity = load<u32>(cqe, layout.CQE_SOP_DROP_QPN_OFFSET);
    if (identity !== lastIdentity || queue === 0) {
      const qpn = layout.cqeQpn(cqe);
      if (qpn === DROPPED_QPN) continue;
      queue = findQueue(qpn, changetype<usize>(cq));
      lastIdentity = identity;
    }
    const polled = changetype<Polled>(next);
    polled.packet = v128.load(cqe - OCTOWORD_BYTES);
    polled.head = v128.load(cqe);
    polled.tail = v128.load(cqe, OCTOWORD_BYTES);
    const isPlainSend = opOwn <= layout.CQE_OWNER_BITS && queue !== 0;
    if (isPlainSend && retireSend(changetype<QueueState>(queue), layout.cqeWqeCounter(cqe), polled)) {
      polled.problem = CqeProblem.None;
    } else {
      polled.queue = queue;
      polled.problem = retireAny(polled, cqe, opOwn);
      cq.failures += u32(polled.problem !== CqeProblem.None);
    }
    next += POLLED_BYTES;
  }

  if (consumer !== cq.consumer) {
    cq.consumer = consumer;
    // Atomic, so that the card cannot reuse an entry before we have read it.
    atomic.store<u32>(cq.doorbellRecord, bswap<u32>(consumer & CONSUMER_MASK));
  }
  return u32(next - out) / POLLED_BYTES;
}

/** Makes the reader pass over what a queue pair left in the ring. The card must have stopped working for it. */
export function dropCompletions(cq: CompletionRing, qpn: u32): void {
  for (let ahead: u32 = 0; ahead < cq.entries; ahead++) {
    const cqe = cqeAt(cq, cq.consumer + ahead);
    if (!isOurs(readOpOwn(cqe), cq.consumer + ahead, cq.entries)) break;
    if (layout.cqeQpn(cqe) === qpn) layout.setCqeQpn(cqe, DROPPED_QPN);
  }
  // A card counts dropped entries as taken, so those at the front are given back at once.
  const first = cq.consumer;
  while (cq.consumer - first < cq.entries) {
    const cqe = cqeAt(cq, cq.consumer);
    if (!isOurs(readOpOwn(cqe), cq.consumer, cq.entries) || layout.cqeQpn(cqe) !== DROPPED_QPN) break;
    cq.consumer++;
  }
  atomic.store<u32>(cq.doorbellRecord, bswap<u32>(cq.consumer & CONSUMER_MASK));
}

// @inline
function savedCqe(polled: Polled): usize {
  return changetype<usize>(polled) + offsetof<Polled>('head');
}

export function polledByteCount(polled: Polled): u32 {
  return layout.cqeByteCount(savedCqe(polled));
}

/** Negative if the CQE has none. */
export function polledImmediate(polled: Polled): f64 {
  const opcode = layout.cqeOpcode(savedCqe(polled));
  const hasImm = opcode === CqeOpcode.RESP_WR_IMM || opcode === CqeOpcode.RESP_SEND_IMM;
  return hasImm ? f64(layout.cqeImmInvalPkey(savedCqe(polled))) : -1;
}
