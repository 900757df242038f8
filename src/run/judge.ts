/** Judges what the NIC saw, live or from a trace, and passes the findings on. It prints nothing. */
import { explainFailure, FLUSH_SYNDROME } from '../causes/causes.js';
import { CqeOpcode } from '../format/opcodes.js';
import { lastReport } from '../sandbox/report.js';
import { decodeCqe } from '../wqe/decode.js';
import type { WqeEntry } from '../wqe/entry.js';
import { reportedFinding } from '../wqe/findings.js';
import { deviceFinding } from './device-findings.js';
import type { EventOf, NicEvent } from './events.js';
import type { FindingListener, RunCounts, RunFinding } from './findings.js';
import type { Mirror } from './mirror.js';
import { bytesOf, type TapListener, type TappedEntry } from './tap-listener.js';
import type { WatchedQueue } from './watched-queue.js';

const CQE_OPCODE_SHIFT = 4;

/** Tells the sandbox's last findings from others without wording them, which takes far longer. */
function lastFindingsKey(): string {
  const report = lastReport();
  let key = '';
  for (let at = 0; at < report.faultCount; at++) key += `${report.faultAt(at)}.${report.slipAt(at)} `;
  return key;
}

export class Judge implements TapListener {
  readonly counts: RunCounts = { wqes: 0, unchecked: 0, processes: 0 };
  /** The findings of the first WQE of each kind, process and site. */
  readonly #worded = new Map<string, readonly RunFinding[]>();

  /** `faults` are those of `--fault`, to name them when they are injected. */
  constructor(
    private readonly listener: FindingListener,
    private readonly faults: readonly { readonly text: string }[] = [],
  ) {}

  onWqe(tapped: TappedEntry): void {
    const { queue, buffer, offset, length, counter, site } = tapped;
    if (queue.info.provider !== 'mlx5') {
      this.counts.unchecked++;
      return;
    }
    this.counts.wqes++;
    const context = queue.contextAt(counter);
    if (buffer.checkWqe(offset, length, context) === 0) {
      buffer.advance(offset, context);
      return;
    }
    const kind = `${lastFindingsKey()}${queue.info.process} ${site}`;
    const first = this.#worded.get(kind);
    if (first) buffer.advance(offset, context);
    const findings = first ?? this.#findingsOf(queue.decode(bytesOf(tapped), counter), queue, site || undefined);
    this.#worded.set(kind, findings);
    for (const finding of findings) this.listener.onFinding({ ...finding, ...queue.place, index: counter });
  }

  /** The slow way, for a reader that wants every WQE decoded. */
  judgeWqe(queue: WatchedQueue, bytes: Uint8Array, counter: number, site?: number): WqeEntry {
    this.counts.wqes++;
    const entry = queue.decode(bytes, counter);
    for (const finding of this.#findingsOf(entry, queue, site)) this.listener.onFinding({ ...finding, index: counter });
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
    else if (event.kind === 'report') this.#judgeReport(event, mirror);
    else if (event.kind === 'fault') {
      const finding = deviceFinding(event, mirror.queue(event)?.info.blocks);
      this.listener.onFinding({ ...finding, ...mirror.placeOf(event), fold: event.fault });
    } else if (event.kind === 'injection') {
      const message = `injected ${this.faults[event.rule]?.text ?? 'a fault'}`;
      const detail = `, at the process's WQE ${event.wqe}`;
      this.listener.onRemark?.({ ...mirror.placeOf(event), fold: `injection ${event.rule}`, message, detail });
    }
  }

  #judgeReport(event: EventOf<'report'>, mirror: Mirror): void {
    const { name, process, card, key, site, counter, numbers, texts } = event;
    const values = Object.entries(numbers).map(([fact, value]) => [
      fact,
      typeof value === 'string' ? BigInt(value) : value,
    ]);
    const finding = reportedFinding(name, { ...texts, ...Object.fromEntries(values) });
    const keyHistory = card === undefined || key === undefined ? undefined : mirror.historyOf({ process, card }, key);
    this.listener.onFinding({ ...finding, ...mirror.placeOf(event), index: counter, fold: name, site, keyHistory });
  }

  #findingsOf(entry: WqeEntry, { place }: WatchedQueue, site: number | undefined): RunFinding[] {
    const kind = entry.findings.map(({ rule, slip = '' }) => `${rule}/${slip}`).join(' ');
    return entry.findings.map((finding, position) => ({
      ...finding,
      ...place,
      fold: `${kind} ${position}`,
      site,
      entry,
    }));
  }
}
