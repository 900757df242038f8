/** One sound WQE of each layout, and random bytes that are often close to one. */
import { readFileSync } from 'node:fs';
import { Opcode, type Transport, Wqe, wqe } from '../../src/wqe/index.js';
import { jsonLines } from '../support/process.js';
import { bind, buffer, copy, fetchAdd, qpn, remote, result, ud, write, zeros } from './rules/case.js';

export const vectorsPath = 'test/wqe/fixtures/libmlx5-44.jsonl';

export const vectors: { name: string; transport: Transport; hex: string; request: Record<string, unknown> }[] =
  jsonLines(readFileSync(vectorsPath, 'utf8'));

export const samples: Wqe[] = [
  ...vectors.map(({ hex, transport }) => Wqe.from(hex, transport)),
  wqe.maskedCompareSwap({
    qpn,
    remote,
    result: { ...result, length: 4 },
    size: 4,
    swap: 1,
    compare: 2,
    swapMask: 3,
    compareMask: 4,
  }),
  wqe.maskedFetchAdd({ qpn, remote, result, size: 8, add: 1 }),
  wqe.waitCq({ qpn, cqn: 1, count: 1 }),
  bind.with({ 'ctrl.opmod': 1 }),
  bind.with({ 'umr.flags': 0 }),
  bind.with({ 'mkey.access_mode': 1 }),
  write,
  fetchAdd,
  copy,
  wqe.maskedCompareSwap({ qpn, remote, result, size: 8, swap: 1, compare: 2, swapMask: 3, compareMask: 4 }),
  wqe.maskedFetchAdd({ qpn, remote, result: { ...result, length: 4 }, size: 4, add: 1 }),
  wqe.send({ qpn, route: { ...ud, transport: 'ipoib', header: zeros(4) }, data: [buffer] }),
  wqe.send({ qpn, route: { transport: 'eth', vlan: 5 }, data: [buffer] }),
  wqe.multiPacket({ qpn, packets: [buffer, { inline: zeros(60) }] }),
  wqe.waitValue({ qpn, condition: 'equal', value: 1 }),
  wqe.tagMatching({ qpn, operation: 'append', buffer }),
  wqe.dump({ qpn, buffer }),
  wqe.setPsv({ qpn, psv: 1 }),
];
const sampleBytes = samples.map(({ bytes }) => bytes);

const opcodes = Object.values(Opcode);
const LONGEST = 1100;

/** A fast seeded source: a property-testing library would take minutes over a million inputs. */
export class RandomInputs {
  #state: number;
  readonly #noise = new Uint8Array(1 << 16);
  readonly #input = new Uint8Array(LONGEST);

  constructor(seed: number) {
    this.#state = seed;
    // Runs of zeros and small values reach deeper than uniform bytes do.
    for (let at = 0; at < this.#noise.length; at++)
      this.#noise[at] = this.below(at & 0x2000 ? 256 : this.below(3) * 4 + 1);
  }

  /** xorshift32 */
  below(limit: number): number {
    this.#state ^= this.#state << 13;
    this.#state ^= this.#state >>> 17;
    this.#state ^= this.#state << 5;
    return (this.#state >>> 0) % limit;
  }

  noise(length: number): Uint8Array {
    const start = this.below(this.#noise.length - length);
    return this.#noise.subarray(start, start + length);
  }

  /** Valid until the next call. */
  next(): Uint8Array {
    const input = this.#input;
    let length = this.below(4) === 0 ? this.below(LONGEST) : 16 * this.below(17);
    input.set(this.noise(length));
    const style = this.below(3);
    if (style === 1) {
      input[0] = this.below(2) * this.below(17);
      input[3] = opcodes[this.below(opcodes.length)];
      input[7] = (length >> 4) + this.below(3) - 1;
    } else if (style === 2) {
      const sample = sampleBytes[this.below(sampleBytes.length)];
      input.set(sample);
      if (this.below(4) !== 0) length = sample.length;
      for (let flips = this.below(4); flips > 0; flips--) input[this.below(sample.length)] ^= 1 << this.below(8);
    }
    return input.subarray(0, length);
  }
}
