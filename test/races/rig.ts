// What the litmus tests run on: a stepped device, and a program that looks at memory between any two of its stages.
import {
  type Device,
  type Endpoint,
  type Loopback,
  type LoopbackOptions,
  type MemoryRegion,
  type OrdinaryRequest,
  softwareNic,
} from '../../src/index.js';

export const OLD = 1;
export const NEW = 2;
const POISON = 0xdb;
const NAMES: Record<number, string> = { [OLD]: 'old', [NEW]: 'new', [POISON]: 'poison' };
const MAX_STEPS = 100;

/** The offsets of the words that tests use, in each side's buffer. */
export const [X, Y, FLAG] = [0, 64, 128];
export const WORD = 8;

export type Flags = Pick<OrdinaryRequest, 'fence' | 'signaled'>;

export const nameOf = (value: number) => NAMES[value] ?? String(value);

export class Rig {
  readonly pair: Loopback;
  /** A second connection between the same two domains. */
  readonly other: Loopback;
  readonly client: Endpoint;
  readonly server: Endpoint;
  readonly local: Uint8Array;
  readonly remote: Uint8Array;
  readonly #outstanding = new Map<Endpoint, number>();
  #relaxed: MemoryRegion | undefined;

  constructor(device: Device, options: LoopbackOptions = {}) {
    this.pair = device.loopback(options);
    ({ client: this.client, server: this.server } = this.pair);
    this.other = device.loopback({ ...options, pd: this.client.pd, server: { pd: this.server.pd } });
    this.local = this.client.mr.bytes;
    this.remote = this.server.mr.bytes;
  }

  /** The server's buffer again, under a key with relaxed ordering. */
  get relaxed(): MemoryRegion {
    this.#relaxed ??= this.server.pd.registerMr(this.remote, {
      access: ['localWrite', 'remoteWrite', 'remoteRead', 'remoteAtomic', 'relaxedOrdering'],
    });
    return this.#relaxed;
  }

  /** Every word of both buffers becomes OLD. */
  clear() {
    for (const bytes of [this.local, this.remote]) {
      bytes.fill(0);
      for (let at = 0; at < FLAG + WORD; at += WORD) bytes[at] = OLD;
    }
  }

  /** Posts a signalled request, and lets the device see its doorbell. */
  post(request: OrdinaryRequest | Parameters<Endpoint['qp']['postRaw']>[0], from = this.client) {
    const isOrdinary = 'op' in request;
    from.qp.post([isOrdinary ? ({ route: from.route, signaled: true, ...request } as OrdinaryRequest) : request]);
    this.#outstanding.set(from, (this.#outstanding.get(from) ?? 0) + 1);
    softwareNic.step({ once: true });
  }

  /** Writes NEW, inline. */
  put(at: number, { through = this.server.mr, from = this.client, value = NEW, ...rest }: PutOptions = {}) {
    const inline = Uint8Array.of(value, 0, 0, 0, 0, 0, 0, 0);
    this.post({ op: 'write', inline, remote: through.range(at, WORD), ...rest }, from);
  }

  write(from: number, to: number, flags?: Flags) {
    this.post({ op: 'write', data: [this.word(from)], remote: this.server.mr.range(to, WORD), ...flags });
  }

  read(from: number, to: number, flags?: Flags) {
    this.post({ op: 'read', data: [this.word(to)], remote: this.server.mr.range(from, WORD), ...flags });
  }

  /** Adds 1 to the server's word. */
  add(at: number, result: number, flags?: Flags, from = this.client) {
    const remote = this.server.mr.range(at, WORD);
    this.post({ op: 'fetchAdd', add: 1, remote, result: this.word(result), ...flags }, from);
  }

  word(at: number) {
    return this.client.mr.range(at, WORD);
  }

  /** Ends one hold at a time, until `look` gives something. */
  until<T>(look: () => T | undefined | false): T {
    for (let steps = 0; steps < MAX_STEPS; steps++) {
      const seen = look();
      if (seen) return seen;
      softwareNic.step({ once: true });
    }
    throw new Error('the device made no progress');
  }

  /** A completion, if one is there now. */
  poll(side = this.client) {
    const completion = side.cq.poll();
    if (completion && !completion.opcode?.startsWith('recv')) {
      this.#outstanding.set(side, (this.#outstanding.get(side) ?? 0) - 1);
    }
    return completion;
  }

  next(side = this.client) {
    return this.until(() => this.poll(side));
  }

  /** Waits for all that has been posted, which must succeed. */
  finish() {
    for (const side of this.#outstanding.keys()) {
      while (this.#outstanding.get(side)) {
        const { status } = this.next(side);
        if (status !== 'success') throw new Error(`a request ended with ${status}`);
      }
    }
  }

  /** What the server's word holds at the first moment when its flag is set. */
  atFlag(at: number, bytes = this.remote) {
    this.until(() => this.remote[FLAG] !== OLD);
    return nameOf(bytes[at]);
  }

  /** What a word holds when everything has completed. */
  atEnd(bytes: Uint8Array, at: number) {
    this.finish();
    return nameOf(bytes[at]);
  }
}

interface PutOptions extends Flags {
  readonly through?: MemoryRegion;
  readonly from?: Endpoint;
  readonly value?: number;
  readonly imm?: number;
  readonly route?: Endpoint['route'];
}
