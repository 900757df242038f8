/** Judges what the NIC saw, live or from a trace, and passes the findings on. It prints nothing. */

import { explainFailure } from '../causes/causes.js';
import { CqeOpcode } from '../format/opcodes.js';
import { FLUSH_SYNDROME } from '../format/statuses.js';
import { decodeCqe, decodeReceiveIn } from '../wqe/decode.js';
import type { WqeEntry } from '../wqe/entry.js';
import { type Finding, reportedFinding } from '../wqe/findings.js';
import { deviceFinding } from './device-findings.js';
import { explainReceive, explainWqe, type Judged, judged, lastFindingsKind } from './entry-findings.js';
import type { EventOf, NicEvent } from './events.js';
import type { FindingListener, KeyHistory, RunCounts, RunFinding } from './findings.js';
import type { Mirror } from './mirror.js';
import { bytesOf, type ReceiveFacts, type TapListener, type TappedEntry } from './tap-listener.js';
import { Waits } from './waits.js';
import type { WatchedQueue } from './watched-queue.js';

const CQE_OPCODE_SHIFT = 4;
const STALE_SLOT_REPORTS: ReadonlySet<string> = new Set(['slot-never-written', 'slot-lap-old']);

export interface JudgeOptions {
  /** Those of `--fault`, to name them when they are injected. */
  readonly faults?: readonly { readonly text: string }[];
  /** Words the findings of every WQE, and not only of the first with each mistake. */
  readonly wordsRepeats?: boolean;
}

/** Of the key that a report is about, which is the process's own or else its peer's. */
function historyIn(
  { process, card, key, numbers: { rkey } }: EventOf<'report'>,
  queue: WatchedQueue | undefined,
  mirror: Mirror,
): KeyHistory | undefined {
  if (card !== undefined && key !== undefined) return mirror.historyOf({ process, card }, key);
  const peer = mirror.find(queue?.info.peerPort, queue?.info.peerQpn);
  return peer && typeof rkey === 'number' ? mirror.historyOf(peer.info, rkey) : undefined;
}

export class Judge implements TapListener {
  readonly counts: RunCounts = { wqes: 0, unchecked: 0, processes: 0 };
  /** The findings of the first WQE of each kind, process and site. */
  readonly #worded = new Map<string, readonly RunFinding[]>();
  readonly #waits: Waits;

  constructor(
    private readonly listener: FindingListener,
    private readonly options: JudgeOptions = {},
  ) {
    this.#waits = new Waits(listener);
  }

  onWqe(wqe: TappedEntry): void {
    const { queue, buffer, offset, length, counter } = wqe;
    if (queue.info.provider !== 'mlx5') {
      this.counts.unchecked++;
      return;
    }
    const isStale = this.#begin(wqe);
    const context = queue.contextAt(counter);
    if (buffer.checkWqe(offset, length, context) !== 0 && !isStale) {
      this.#repeat(wqe, `send ${lastFindingsKind(queue)}`, () => this.#decodeWqe(wqe).findings);
    }
    buffer.advance(offset, context);
  }

  onReceive(receive: TappedEntry, { pd, header, taken: isTaken = false }: ReceiveFacts): void {
    const { queue, buffer, offset, length } = receive;
    if (buffer.checkReceive(offset, length, header, queue.receiveContext(pd)) === 0) return;
    const kind = `receive ${isTaken} ${lastFindingsKind(queue)}`;
    this.#repeat(receive, kind, () => {
      const entry = decodeReceiveIn(bytesOf(receive), queue.receiveContext(pd), header);
      return judged(receive, entry, explainReceive(entry, queue, isTaken)).findings;
    });
  }

  /** As `onWqe`, for a reader that wants every WQE decoded. */
  judgeWqe(wqe: TappedEntry): WqeEntry {
    const isStale = this.#begin(wqe);
    const { entry, findings } = this.#decodeWqe(wqe);
    wqe.buffer.advance(wqe.offset, wqe.queue.contextAt(wqe.counter));
    if (isStale) return { ...entry, findings: [] };
    for (const finding of findings) this.listener.onFinding(finding);
    return entry;
  }

  /** A failed completion need not be a bug, as when a peer dies, so it is a remark and not a finding. */
  onCqe(entry: TappedEntry): void {
    const opcode = (entry.buffer.bytes[entry.offset + entry.length - 1] ?? 0) >> CQE_OPCODE_SHIFT;
    const side = opcode === CqeOpcode.REQ_ERR ? 'send' : opcode === CqeOpcode.RESP_ERR ? 'receive' : undefined;
    if (!side || entry.queue.info.provider !== 'mlx5') return;
    const { syndrome, wqeCounter } = decodeCqe(bytesOf(entry));
    if (syndrome === FLUSH_SYNDROME) return;
    const message = `the ${side} failed: ${explainFailure({ syndrome, side }).status}`;
    this.listener.onRemark?.({ ...entry.queue.place, index: wqeCounter, fold: message, message });
  }

  onEvent(event: NicEvent, mirror: Mirror): void {
    if (event.kind === 'process') this.counts.processes++;
    else if (event.kind === 'exit') this.#waits.endProcess(event.process);
    else if (event.kind === 'queue') this.#judgeChange(event, mirror);
    else if (event.kind === 'queue-gone') this.#waits.end(event, 'the queue pair was destroyed');
    else if (event.kind === 'report') this.#judgeReport(event, mirror);
    else if (event.kind === 'fault') {
      const finding = deviceFinding(event, mirror.queue(event)?.info.blocks);
      this.listener.onFinding({ ...finding, ...mirror.placeOf(event), fold: event.fault, site: event.site });
    } else if (event.kind === 'injection') {
      const message = `injected ${this.options.faults?.[event.rule]?.text ?? 'a fault'}`;
      const detail = `, at the process's WQE ${event.wqe}`;
      this.listener.onRemark?.({ ...mirror.placeOf(event), fold: `injection ${event.rule}`, message, detail });
    }
  }

  #judgeChange(info: EventOf<'queue'>, mirror: Mirror): void {
    if (info.state !== 'rts') this.#waits.end(info, `the queue pair went to ${info.state.toUpperCase()}`);
    const peer = mirror.find(info.peerPort, info.peerQpn);
    if (peer) this.#tell(peer.compareWithPeer(), peer);
  }

  #judgeReport(event: EventOf<'report'>, mirror: Mirror): void {
    const { name, process, card, qpn, site, counter, numbers, texts } = event;
    const values = Object.entries(numbers).map(([fact, value]) => [
      fact,
      typeof value === 'string' ? BigInt(value) : value,
    ]);
    const facts = { ...texts, ...Object.fromEntries(values) };
    const place = { ...mirror.placeOf(event), index: counter };
    const queue = card === undefined || qpn === undefined ? undefined : mirror.queue({ process, card, qpn });
    if (queue && name === 'wait') this.#waits.update(queue.info, { place, site, facts });
    else if (queue && name === 'wait-over') this.#waits.end(queue.info);
    else {
      if (STALE_SLOT_REPORTS.has(name) && queue && counter !== undefined) queue.staleSlots.add(counter);
      const keyHistory = historyIn(event, queue, mirror);
      this.listener.onFinding({ ...reportedFinding(name, facts), ...place, fold: name, site, keyHistory });
    }
  }

  /** Judges the way to a WQE's peer, and says whether its slot is stale. */
  #begin(wqe: TappedEntry): boolean {
    const { queue } = wqe;
    this.counts.wqes++;
    const findings = queue.address(wqe);
    if (findings.length > 0) this.#tell(findings, queue, wqe);
    return queue.staleSlots.size > 0 && queue.staleSlots.delete(wqe.counter);
  }

  #tell(findings: readonly Finding[], { place }: WatchedQueue, wqe?: TappedEntry): void {
    const where = { ...place, index: wqe?.counter, site: wqe?.site || undefined };
    for (const finding of findings) {
      this.listener.onFinding({ ...finding, ...where, fold: finding.message.replace(/\w*\d\w*/g, '') });
    }
  }

  #repeat({ queue, counter, site }: TappedEntry, kind: string, word: () => readonly RunFinding[]): void {
    const name = `${kind}${queue.info.process} ${site}`;
    const findings = this.#worded.get(name) ?? word();
    if (!this.options.wordsRepeats) this.#worded.set(name, findings);
    for (const finding of findings) this.listener.onFinding({ ...finding, ...queue.place, index: counter });
  }

  #decodeWqe(wqe: TappedEntry): Judged<WqeEntry> {
    const entry = wqe.queue.decode(bytesOf(wqe), wqe.counter);
    return judged(wqe, entry, explainWqe(entry, wqe.queue));
  }
}
