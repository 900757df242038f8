/** Follows what each send queue is waiting for, and decides when that is worth saying. */
import type { Facts } from '../format/rules/rule.js';
import { describeWait } from '../format/rules/run/connections.js';
import { reportedFinding } from '../wqe/findings.js';
import type { QueueName } from './events.js';
import type { FindingListener, Place } from './findings.js';

/** A peer that is merely slow does not take this long. */
const STALL_MS = 2000;
/** A benchmark may well be shut down in mid-flow. A program that has waited this long has given up. */
const GIVEN_UP_MS = 500;
/** The peer is there and answers, so its being slow explains less. */
const GIVEN_UP_ON_RECEIVE_MS = 50;

interface Wait {
  readonly place: Place;
  readonly site: number | undefined;
  readonly facts: Facts;
  readonly wasReported?: boolean;
}

const nameOf = ({ process, card, qpn }: QueueName): string => `${process} ${card} ${qpn}`;

export class Waits {
  readonly #waits = new Map<string, Wait>();

  constructor(private readonly listener: FindingListener) {}

  update(queue: QueueName, wait: Wait): void {
    const wasReported = this.#waits.get(nameOf(queue))?.wasReported;
    const isLong = Number(wait.facts.ms) >= STALL_MS;
    this.#waits.set(nameOf(queue), { ...wait, wasReported: isLong });
    if (isLong && !wasReported) this.#report('stalled', wait);
  }

  /** The wait is over, or the program has abandoned it in the way that `ending` words. */
  end(queue: QueueName, ending?: string): void {
    const wait = this.#waits.get(nameOf(queue));
    this.#waits.delete(nameOf(queue));
    if (!wait || !ending) return;
    const givenUpMs = wait.facts.cause === 'receive' ? GIVEN_UP_ON_RECEIVE_MS : GIVEN_UP_MS;
    if (Number(wait.facts.ms) >= givenUpMs) this.#report('stalled-at-end', wait, ending);
  }

  endProcess(process: number): void {
    for (const [name, wait] of this.#waits) {
      if (wait.place.process !== process) continue;
      this.#waits.delete(name);
      const { cause, ms } = wait.facts;
      if (cause === 'receive' || Number(ms) >= GIVEN_UP_MS) this.#report('stalled-at-end', wait, 'its process ended');
      else if (cause === 'connection') {
        const message = 'the process ended with work outstanding';
        this.listener.onRemark?.({ ...wait.place, fold: message, message, detail: `: ${describeWait(wait.facts)}` });
      }
    }
  }

  #report(name: string, { place, site, facts }: Wait, ending?: string): void {
    const finding = reportedFinding(name, { ...facts, ending });
    this.listener.onFinding({ ...finding, ...place, site, fold: `${name} ${facts.cause}` });
  }
}
