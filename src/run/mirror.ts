/** A copy of the watched processes' queue pairs and keys, kept up from the NIC's events. */
import { KeyTable } from '../sandbox/key-table.js';
import type { EventOf, NicEvent, QueueName } from './events.js';
import type { KeyHistory, Place } from './findings.js';
import { WatchedQueue } from './watched-queue.js';

/** A UMR may change a key's low byte. The rest is its index, which stays. */
const KEY_INDEX_SHIFT = 8;
/** How many of a card's deregistered keys are remembered. */
const MAX_PAST_KEYS = 65_536;

interface Card {
  readonly queues: Map<number, WatchedQueue>;
  readonly keys: KeyTable;
  readonly keysByIndex: Map<number, KeyHistory>;
  readonly pastKeys: Map<number, KeyHistory>;
}

interface Process {
  readonly info: EventOf<'process'>;
  readonly cards: Map<number, Card>;
}

const addressOf = (port: string | undefined, qpn: number | undefined): string => `${port}/${qpn}`;

export class Mirror {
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
  }

  clear(): void {
    for (const number of this.#processes.keys()) this.#forgetProcess(number);
  }

  queue({ process, card, qpn }: QueueName): WatchedQueue | undefined {
    return this.#processes.get(process)?.cards.get(card)?.queues.get(qpn);
  }

  /** As much as is known of where something happened. */
  placeOf({ process, card, qpn }: Pick<QueueName, 'process'> & Partial<QueueName>): Place {
    const queue = card === undefined || qpn === undefined ? undefined : this.queue({ process, card, qpn });
    const { pid, name } = this.#process(process).info;
    return queue?.place ?? { process, pid, program: name, qpn };
  }

  /** Of a key that exists, or once did. */
  historyOf(owner: Omit<QueueName, 'qpn'>, key: number): KeyHistory | undefined {
    const { keysByIndex, pastKeys } = this.#card(owner);
    const present = keysByIndex.get(key >>> KEY_INDEX_SHIFT);
    return present?.key === key ? present : pastKeys.get(key);
  }

  #process(number: number): Process {
    const known = this.#processes.get(number);
    if (known) return known;
    throw new RangeError(`nothing before this says what process ${number} is`);
  }

  #card({ process, card }: Omit<QueueName, 'qpn'>): Card {
    const { cards } = this.#process(process);
    const known = cards.get(card) ?? {
      queues: new Map(),
      keys: new KeyTable(),
      keysByIndex: new Map(),
      pastKeys: new Map(),
    };
    cards.set(card, known);
    return known;
  }

  #updateQueue(info: EventOf<'queue'>): void {
    const { queues, keys } = this.#card(info);
    const owner = this.#process(info.process).info;
    const queue = queues.get(info.qpn) ?? new WatchedQueue(info, owner, keys, (asking) => this.#peerOf(asking));
    this.#unlist(queue);
    queue.info = info;
    queue.invalidate();
    queues.set(info.qpn, queue);
    if (info.port !== undefined) this.#queuesByAddress.set(addressOf(info.port, info.qpn), queue);
    this.#namedBy(queue)?.invalidate();
  }

  #unlist(queue: WatchedQueue): void {
    this.#namedBy(queue)?.invalidate();
    const address = addressOf(queue.info.port, queue.info.qpn);
    if (this.#queuesByAddress.get(address) === queue) this.#queuesByAddress.delete(address);
  }

  #namedBy({ info }: WatchedQueue): WatchedQueue | undefined {
    return this.#queuesByAddress.get(addressOf(info.peerPort, info.peerQpn));
  }

  /** Only two queue pairs that name each other are known to talk. */
  #peerOf(queue: WatchedQueue): WatchedQueue | undefined {
    const peer = this.#namedBy(queue);
    const named = peer && this.#namedBy(peer);
    return named === queue ? peer : undefined;
  }

  #forgetQueue({ queues }: Card, qpn: number): void {
    const queue = queues.get(qpn);
    if (!queue) return;
    this.#unlist(queue);
    queue.release();
    queues.delete(qpn);
  }

  #updateKey(event: EventOf<'key' | 'key-gone'>): void {
    const { keys, keysByIndex, pastKeys } = this.#card(event);
    const { key, process } = event;
    const index = key >>> KEY_INDEX_SHIFT;
    const previous = keysByIndex.get(index);
    const history = { key, process, isDeregistered: false, registered: previous?.registered ?? event.site };
    if (previous) keys.delete(previous.key);
    keysByIndex.delete(index);
    pastKeys.delete(key);
    if (event.kind === 'key') {
      keys.set({ ...event, kind: event.type, address: BigInt(event.address), length: BigInt(event.length) });
      keysByIndex.set(index, history);
      return;
    }
    pastKeys.set(key, { ...history, isDeregistered: true, deregistered: event.site });
    if (pastKeys.size < 2 * MAX_PAST_KEYS) return;
    for (const oldest of [...pastKeys.keys()].slice(0, MAX_PAST_KEYS)) pastKeys.delete(oldest);
  }

  #forgetProcess(number: number): void {
    for (const card of this.#processes.get(number)?.cards.values() ?? []) {
      for (const qpn of card.queues.keys()) this.#forgetQueue(card, qpn);
      card.keys.release();
    }
    this.#processes.delete(number);
  }
}
