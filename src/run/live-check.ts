/** `--check`: validates each WQE as the device fetches it, and reports each kind of finding once. */

import { explainFailure, FLUSH_SYNDROME } from '../causes/causes.js';
import { counted } from '../dump/wording.js';
import { CqeOpcode } from '../format/opcodes.js';
import { records } from '../sandbox/records.js';
import { sandbox } from '../sandbox/sandbox.js';
import { reportWord } from '../sandbox/staging.js';
import { decodeCqe } from '../wqe/decode.js';
import type { Finding } from '../wqe/findings.js';
import { renderEntry, renderFinding } from '../wqe/render.js';
import { deviceFinding } from './device-findings.js';
import type { NicEvent } from './events.js';
import type { Fault } from './faults.js';
import { bytesOf, type TapListener, type TappedEntry } from './tap.js';
import type { WatchedQueue } from './watched-queue.js';

const CQE_OPCODE_SHIFT = 4;

export interface LiveCheckOptions {
  /** Prints one remark, and what goes under it. */
  readonly report: (remark: string, detail?: string) => void;
  readonly color: boolean;
  readonly faults: readonly Fault[];
}

/** Something that was reported in full when it first happened. */
interface Fold {
  readonly label: string;
  readonly findings: readonly Finding[];
  readonly queues: WeakSet<WatchedQueue>;
  queueCount: number;
  count: number;
}

/** Tells the sandbox's last findings from others without wording them, which takes far longer. */
function lastFindingsKey(): string {
  const { view } = sandbox();
  const { offsets, size } = records.FindingRecord;
  let key = '';
  for (let at = reportWord('findings'), left = reportWord('findingCount'); left > 0; left--, at += size) {
    key += `${view.getUint16(at + offsets.fault, true)}.${view.getUint16(at + offsets.slip, true)} `;
  }
  return key;
}

export class LiveCheck implements TapListener {
  readonly #options: LiveCheckOptions;
  readonly #folds = new Map<string, Fold>();
  readonly #counts = { checked: 0, unchecked: 0, processes: 0 };

  constructor(options: LiveCheckOptions) {
    this.#options = options;
  }

  onWqe(entry: TappedEntry): void {
    const { queue, address, length, counter } = entry;
    if (queue.info.provider !== 'mlx5') {
      this.#counts.unchecked++;
      return;
    }
    this.#counts.checked++;
    const { exports } = sandbox();
    const context = queue.contextAt(counter).address;
    if (exports.checkWqe(address, length, context) !== 0) {
      const key = `wqe ${lastFindingsKey()}`;
      if (!this.#isRepeat(key, entry.queue)) {
        this.#reportWqe(key, entry);
        return;
      }
    }
    exports.advanceQueue(address, context);
  }

  /** A failed completion need not be a bug, as when a peer dies, so it is a remark and not a finding. */
  onCqe(entry: TappedEntry): void {
    const opcode = (sandbox().bytes[entry.address + entry.length - 1] ?? 0) >> CQE_OPCODE_SHIFT;
    const side = opcode === CqeOpcode.REQ_ERR ? 'send' : opcode === CqeOpcode.RESP_ERR ? 'receive' : undefined;
    if (!side || entry.queue.info.provider !== 'mlx5') return;
    const { syndrome, wqeCounter } = decodeCqe(bytesOf(entry));
    const key = `${side} ${syndrome}`;
    if (syndrome === FLUSH_SYNDROME || this.#isRepeat(key, entry.queue)) return;
    const label = `the ${side} failed: ${explainFailure({ syndrome, side }).status}`;
    this.#fold(key, entry.queue, label);
    this.#options.report(`${entry.queue.place}, index ${wqeCounter}: ${label}`);
  }

  onEvent(event: NicEvent, queue: WatchedQueue | undefined): void {
    if (event.kind === 'process') this.#counts.processes++;
    if (queue && event.kind === 'fault' && !this.#isRepeat(event.fault, queue)) {
      const finding = deviceFinding(event, queue.info.blocks);
      this.#fold(event.fault, queue, finding.rule, [finding]);
      this.#options.report(`${queue.place}: ${renderFinding(finding)}`);
    }
    if (queue && event.kind === 'injection' && !this.#isRepeat(`injection ${event.rule}`, queue)) {
      const label = `injected ${this.#options.faults[event.rule]?.text ?? 'a fault'}`;
      this.#fold(`injection ${event.rule}`, queue, label);
      this.#options.report(`${queue.place}: ${label}, at the process's WQE ${event.wqe}`);
    }
  }

  /** Prints the repeats and the totals, and says whether any finding was an error. */
  finish(): boolean {
    const { report } = this.#options;
    const totals = { error: 0, warning: 0 };
    for (const { label, findings, count, queueCount } of this.#folds.values()) {
      if (count > 1)
        report(`${label}: ${counted(count - 1, 'repeat')} not shown, on ${counted(queueCount, 'queue pair')}`);
      for (const { severity } of findings) totals[severity] += count;
    }
    const { checked, unchecked, processes } = this.#counts;
    if (processes === 0)
      report('no process used the software NIC. It needs a program that loads libibverbs dynamically');
    if (unchecked > 0) report(`${counted(unchecked, 'EFA entry', 'EFA entries')} not checked: the rules are for mlx5`);
    const findings = `${counted(totals.error, 'error')}, ${counted(totals.warning, 'warning')}`;
    report(`checked ${counted(checked, 'WQE')} in ${counted(processes, 'process', 'processes')}: ${findings}`);
    return totals.error > 0;
  }

  #reportWqe(key: string, tapped: TappedEntry): void {
    const { queue, counter } = tapped;
    const entry = queue.decode(bytesOf(tapped), counter);
    this.#fold(key, queue, [...new Set(entry.findings.map(({ rule }) => rule))].join(', '), entry.findings);
    this.#options.report(`${queue.place}, index ${counter}:`, renderEntry(entry, { color: this.#options.color }));
  }

  #isRepeat(key: string, queue: WatchedQueue): boolean {
    const fold = this.#folds.get(key);
    if (!fold) return false;
    fold.count++;
    if (!fold.queues.has(queue)) fold.queueCount++;
    fold.queues.add(queue);
    return true;
  }

  #fold(key: string, queue: WatchedQueue, label: string, findings: readonly Finding[] = []): void {
    this.#folds.set(key, { label, findings, queues: new WeakSet([queue]), queueCount: 1, count: 1 });
  }
}
