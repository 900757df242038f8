// What a walk holds, and how it spoils the arguments of a call.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';

const POOL_SIZE = 6;
const MAX_NESTING = 2;

/** Going through it would take minutes or all memory, so this fails first and says where. */
function hugeList() {
  const guarded = (operation) => (list, name) => {
    assert.ok(typeof name !== 'string' || !(Number(name) > 100_000), 'a list was read with no look at its length');
    return operation(list, name);
  };
  return new Proxy(Object.assign(new Array(2 ** 32 - 1), { toString: () => 'a huge list' }), {
    get: guarded(Reflect.get),
    has: guarded(Reflect.has),
  });
}
const HUGE_LIST = hugeList();
const NUMBERS = [7, 8, 16, 24, 31, 32, 53].flatMap((bits) => [2 ** bits - 1, 2 ** bits]);
const ODD_VALUES = [
  ...[undefined, null, true, false, '', 'rc', 'small', 'constructor', Symbol.iterator, () => {}],
  ...[-1, -0, 0, 1, 2, 3, 4, 63, 64, 65, 0.5, Number.NaN, Number.POSITIVE_INFINITY, ...NUMBERS],
  ...[0n, -1n, 2n ** 64n - 1n, 2n ** 64n, [], [undefined], {}, HUGE_LIST, new Float64Array(2)],
];

/** Bytes that are not what they seem. */
const ODD_BYTES = [
  (bytes) => Object.defineProperty(bytes.slice(), 'length', { value: 4 }),
  (bytes) => Object.defineProperty(bytes.slice(), 'byteLength', { value: 4 }),
  (bytes) => new Proxy(bytes, {}),
  (bytes) => bytes.subarray(1),
  () => new Uint8Array(5000),
  () => {
    const detached = new Uint8Array(64);
    structuredClone(detached.buffer, { transfer: [detached.buffer] });
    return detached;
  },
];

/** The members that each class declares to users. The declarations leave out whatever is internal. */
function readPublicMembers() {
  const dist = new URL('../../../dist/', import.meta.url);
  const members = new Map();
  for (const file of readdirSync(dist, { recursive: true }).filter((name) => name.endsWith('.d.ts'))) {
    for (const [, name, body] of readFileSync(new URL(file, dist), 'utf8').matchAll(
      /class (\w+).*\{\n([\s\S]*?)^\}/gm,
    )) {
      const declared = body.matchAll(/^ {4}(?:abstract |get |readonly )*(\w+)[(<:?]/gm);
      members.set(
        name,
        [...declared].map(([, member]) => member).filter((member) => member !== 'constructor'),
      );
    }
  }
  return members;
}

const isSpent = (object) =>
  object?.client ? [object.client, object.server].some(({ qp, mr }) => qp.closed || mr.closed) : object?.closed;

export class World {
  calls = 0;
  /** How often each thing has happened, which shows that the walk gets somewhere. */
  outcomes = {};
  /** Runs after each call that a getter has made. */
  onReentry = () => {};
  #pools = new Map();
  #nesting = 0;
  #members = readPublicMembers();

  /** `act` takes one random step. */
  constructor(dice, act) {
    this.dice = dice;
    this.act = act;
  }

  /** One that is usually open. */
  any(kind) {
    const pool = this.#pools.get(kind) ?? [];
    const chosen = this.dice.pick(pool);
    return isSpent(chosen) && !this.dice.oneIn(30) ? pool.find((other) => !isSpent(other)) : chosen;
  }

  anything() {
    return this.any(this.dice.pick([...this.#pools.keys()]));
  }

  /** What it displaces is closed, or left to the garbage collector. */
  keep(kind, object) {
    if (object === undefined) return undefined;
    const pool = this.#pools.get(kind) ?? [];
    this.#pools.set(kind, pool);
    const closed = pool.findIndex(isSpent);
    const place = closed >= 0 ? closed : pool.length < POOL_SIZE ? pool.length : this.dice.below(POOL_SIZE);
    const old = pool[place];
    pool[place] = object;
    if (old?.close && !this.dice.oneIn(4)) this.call(old, 'close');
    return object;
  }

  membersOf(object) {
    const names = [];
    for (let level = object; level; level = Object.getPrototypeOf(level)) {
      if (Object.hasOwn(level, 'constructor')) names.push(...(this.#members.get(level.constructor.name) ?? []));
    }
    return names;
  }

  tally(outcome) {
    if (outcome) this.outcomes[outcome] = (this.outcomes[outcome] ?? 0) + 1;
    return outcome;
  }

  odd() {
    return this.dice.oneIn(5) ? this.anything() : this.dice.pick(ODD_VALUES);
  }

  /** Calls a method, now and then with a spoilt argument. Any Error is a fair answer, but a trap of the sandbox. */
  call(object, method, ...given) {
    if (object === undefined) return undefined;
    const args = this.dice.oneIn(25) ? [...this.spoil(given, true)] : given;
    return this.attempt(() => object[method](...args));
  }

  attempt(action) {
    this.calls++;
    try {
      const result = action();
      if (!(result instanceof Promise)) return result;
      result.catch((error) => this.#refused(error));
    } catch (error) {
      this.#refused(error);
    }
    return undefined;
  }

  /** A copy with one value, at any depth, made wrong or put behind a getter that takes steps of its own. */
  spoil(value, isArguments = false) {
    const { dice } = this;
    if (value instanceof Uint8Array && dice.oneIn(2)) return dice.pick(ODD_BYTES)(value);
    if (typeof value === 'number' && dice.oneIn(8)) return { valueOf: () => this.reenter() ?? value };
    const isPlain = (Array.isArray(value) && value !== HUGE_LIST) || value?.constructor === Object;
    if (!isPlain || (!isArguments && dice.oneIn(10))) return this.odd();
    const copy = Array.isArray(value) ? [...value] : { ...value };
    const name = dice.pick(Object.keys(copy)) ?? 0;
    const good = copy[name];
    if (isArguments || dice.oneIn(2)) {
      copy[name] = this.spoil(good);
      return copy;
    }
    let reads = 0;
    const get = () => {
      this.reenter();
      return reads++ === 0 || dice.oneIn(2) ? good : this.odd();
    };
    return Object.defineProperty(copy, name, { get, enumerable: true });
  }

  reenter() {
    if (this.#nesting === MAX_NESTING) return;
    const { onReentry } = this;
    this.tally('re-entered');
    this.#nesting++;
    try {
      if (this.dice.oneIn(40)) this.call(this.subject, 'close');
      this.act();
    } finally {
      this.#nesting--;
      this.onReentry = onReentry;
    }
    onReentry();
  }

  #refused(error) {
    this.tally(error?.name);
    const isFair =
      error instanceof Error && !(error instanceof WebAssembly.RuntimeError) && error.code !== 'ERR_ASSERTION';
    if (!isFair) throw error;
  }
}
