/** A copy of the watched processes' queue pairs and keys, kept up from the NIC's events. */
import { KeyTable } from '../sandbox/key-table.js';
import type { EventOf, NicEvent, QueueName } from './events.js';
import type { KeyHistory, Place } from './findings.js';
import { KeyHistories } from './key-histories.js';
import { type Directory, WatchedQueue } from './watched-queue.js';

interface Card {
  readonly queues: Map<number, WatchedQueue>;
  readonly keys: KeyTable;
  readonly histories: KeyHistories;
}

interface Process {
  readonly info: EventOf<'process'>;
  readonly cards: Map<number, Card>;
}

const addressOf = (port: string | undefined, qpn: number | undefined): string => `${port}/${qpn}`;

export class Mirror implements Directory {
  version = 0;
  readonly #processes = new Map<number, Process>();
  readonly #queuesByAddress = new Map<string, WatchedQueue>();

  /** Throws a RangeError for an event about a process that has not been announced. */
  apply(event: NicEvent): void {
    if (event.kind === 'process') {
      this.#forgetProcess(event.process);
      this.#processes.set(event.process, { info: event, cards: new Map() });
    } else if (event.kind === 'exit') this.#forgetProcess(event.process);
    else if (event.kind === 'queue') this.#updateQueue(event);
    else if (event.kind === 'queue-gone') this.#forgetQueue(this.#card(event), event.qpn);
    else if (event.kind === 'key' || event.kind === 'key-gone') this.#updateKey(event);
    else this.#process(event.process);
  }

  clear(): void {
    for (const number of this.#processes.keys()) this.#forgetProcess(number);
  }

  queue({ process, card, qpn }: QueueName): WatchedQueue | undefined {
    return this.#processes.get(process)?.cards.get(card)?.queues.get(qpn);
  }

  find(port: string | undefined, qpn: number | undefined): WatchedQueue | undefined {
    return this.#queuesByAddress.get(addressOf(port, qpn));
  }

  /** As much as is known of where something happened. */
  placeOf({ process, card, qpn }: Pick<QueueName, 'process'> & Partial<QueueName>): Place {
    const queue = card === undefined || qpn === undefined ? undefined : this.queue({ process, card, qpn });
    const { pid, name } = this.#process(process).info;
    return queue?.place ?? { process, pid, program: name, qpn };
  }

  /** Of a key that exists, or once did. */
  historyOf(owner: Omit<QueueName, 'qpn'>, key: number): KeyHistory | undefined {
    return this.#card(owner).histories.find(key);
  }

  #process(number: number): Process {
    const known = this.#processes.get(number);
    if (known) return known;
    throw new RangeError(`nothing before this says what process ${number} is`);
  }

  #card({ process, card }: Omit<QueueName, 'qpn'>): Card {
    const { cards } = this.#process(process);
    const known = cards.get(card) ?? { queues: new Map(), keys: new KeyTable(), histories: new KeyHistories() };
    cards.set(card, known);
    return known;
  }

  #updateQueue(info: EventOf<'queue'>): void {
    const { queues, keys, histories } = this.#card(info);
    const queue =
      queues.get(info.qpn) ?? new WatchedQueue(info, this.#process(info.process).info, keys, histories, this);
    this.#unlist(queue);
    queue.info = info;
    queues.set(info.qpn, queue);
    if (info.port !== undefined) this.#queuesByAddress.set(addressOf(info.port, info.qpn), queue);
  }

  #unlist(queue: WatchedQueue): void {
    this.version++;
    const address = addressOf(queue.info.port, queue.info.qpn);
    if (this.#queuesByAddress.get(address) === queue) this.#queuesByAddress.delete(address);
  }

  #forgetQueue({ queues }: Card, qpn: number): void {
    const queue = queues.get(qpn);
    if (!queue) return;
    this.#unlist(queue);
    queue.release();
    queues.delete(qpn);
  }

  #updateKey(event: EventOf<'key' | 'key-gone'>): void {
    const { keys, histories } = this.#card(event);
    const previous = histories.apply(event);
    if (previous !== undefined) keys.delete(previous);
    if (event.kind === 'key-gone') return;
    keys.set({ ...event, kind: event.type, address: BigInt(event.address), length: BigInt(event.length) });
  }

  #forgetProcess(number: number): void {
    for (const card of this.#processes.get(number)?.cards.values() ?? []) {
      for (const qpn of card.queues.keys()) this.#forgetQueue(card, qpn);
      card.keys.release();
    }
    this.#processes.delete(number);
  }
}
