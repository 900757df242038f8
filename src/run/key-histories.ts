import type { EventOf } from './events.js';
import type { KeyHistory } from './findings.js';

/** A UMR may change a key's low byte. The rest is its index, which stays. */
const KEY_INDEX_SHIFT = 8;
/** At least this many of a card's deregistered keys are remembered. */
const MIN_PAST_KEYS = 65_536;

/** One card's keys, present and past. */
export class KeyHistories {
  readonly #present = new Map<number, KeyHistory>();
  #past = new Map<number, KeyHistory>();
  #longPast = new Map<number, KeyHistory>();

  find(key: number): KeyHistory | undefined {
    const present = this.#present.get(key >>> KEY_INDEX_SHIFT);
    return present?.key === key ? present : (this.#past.get(key) ?? this.#longPast.get(key));
  }

  /** Returns the value that the key had until now. */
  apply({ kind, key, process, site }: EventOf<'key' | 'key-gone'>): number | undefined {
    const index = key >>> KEY_INDEX_SHIFT;
    const previous = this.#present.get(index);
    const history = { key, process, isDeregistered: false, registered: previous ? previous.registered : site };
    if (kind === 'key') this.#present.set(index, history);
    else {
      this.#present.delete(index);
      if (this.#past.size === MIN_PAST_KEYS) [this.#longPast, this.#past] = [this.#past, new Map()];
      this.#past.set(key, { ...history, isDeregistered: true, deregistered: site });
    }
    return previous?.key;
  }
}
