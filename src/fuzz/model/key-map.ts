// Where in the arena a key's addresses lead. Whether a key may be used at all is the validator's to say.

import { Fields, Kind, named } from '../cases/fields.js';
import { type StagedWqe, walked } from '../cases/staged-wqe.js';
import {
  ARENA_START,
  firstConfiguration,
  Keys,
  positionOfKey,
  type TestbedKey,
  testbedKeys,
} from '../cases/testbed.js';

interface Entry {
  readonly key: number;
  readonly address: number;
  readonly length: number;
  readonly stride: number;
}

/** A plain list is one cycle. */
interface Layout {
  readonly start: number;
  readonly cycles: number;
  readonly entries: readonly Entry[];
}

/** `refused`: a region does not hold the range. `unknown`: it leads through a list that the validator does not follow. */
export type Resolution = 'found' | 'refused' | 'unknown';

const EMPTY: Layout = { start: 0, cycles: 0, entries: [] };
const SETS_START = named('umr', 'mkey_mask', 'startAddress');
/** The offset of a 64-bit field's second word. */
export const LOW_WORD = 4;

export function umrMask(staged: StagedWqe): number {
  return staged.get(Fields.umrMask, staged.find(Kind.umr) + LOW_WORD);
}

function listIn(staged: StagedWqe): Omit<Layout, 'start'> {
  const entries: Entry[] = [];
  for (let position = 1; position < staged.count; position++) {
    const kind = staged.kindAt(position);
    if (kind !== Kind.klm && kind !== Kind.repeatEntry) continue;
    const at = staged.offsetAt(position);
    entries.push({
      key: staged.get(Fields.lkey, at),
      address: staged.getAddress(Fields.address, at),
      length: staged.get(kind === Kind.klm ? Fields.klmCount : Fields.strideCount, at),
      stride: kind === Kind.klm ? 0 : staged.get(Fields.stride, at),
    });
  }
  if (entries.some(({ length }) => length === 0)) return EMPTY;
  const header = staged.find(Kind.repeat);
  if (header === 0) return { cycles: 1, entries };
  const agrees =
    staged.get(Fields.cycleEntries, header) === entries.length &&
    staged.get(Fields.cycleBytes, header) === cycleBytes(entries);
  return agrees ? { cycles: staged.get(Fields.cycles, header), entries } : EMPTY;
}

function cycleBytes(entries: readonly Entry[]): number {
  return entries.reduce((sum, { length }) => sum + length, 0);
}

function layoutAfter(umr: StagedWqe, before: Layout): Layout {
  const start = umrMask(umr) & SETS_START ? umr.getAddress(Fields.keyStart, umr.find(Kind.mkey)) : before.start;
  const { cycles, entries } = umr.get(Fields.umrOctowords, umr.find(Kind.umr)) === 0 ? before : listIn(umr);
  return { start, cycles, entries };
}

function inRegion(region: TestbedKey, address: number, length: number, spans: number[]): boolean {
  if (address < region.address || address + length > region.address + region.length) return false;
  spans.push(address - ARENA_START, length);
  return true;
}

function inEntry({ key }: Entry, address: number, length: number, writes: boolean, spans: number[]): boolean {
  const region = testbedKeys[positionOfKey(key)];
  if (region?.key !== key || region.kind !== 'region' || region === Keys.foreign || region === Keys.stale) return false;
  return (!writes || region.access.includes('localWrite')) && inRegion(region, address, length, spans);
}

export class KeyMap {
  readonly #first: readonly Layout[];
  #layouts: readonly Layout[];

  constructor() {
    this.#first = testbedKeys.map((key) => {
      const umr = firstConfiguration(key);
      return umr ? layoutAfter(walked(umr.bytes, 'rc'), EMPTY) : EMPTY;
    });
    this.#layouts = this.#first;
  }

  restart(): void {
    this.#layouts = this.#first;
  }

  /** Follows a UMR that succeeds. */
  apply(umr: StagedWqe): void {
    const position = positionOfKey(umr.get(Fields.imm));
    if (position >= 0)
      this.#layouts = this.#layouts.with(position, layoutAfter(umr, this.#layouts[position] as Layout));
  }

  /** Appends pairs of arena offset and length to `spans`. */
  resolve(key: number, address: number, length: number, writes: boolean, spans: number[]): Resolution {
    const position = positionOfKey(key);
    const known = testbedKeys[position];
    if (!known) return 'refused';
    if (known.kind === 'region') return inRegion(known, address, length, spans) ? 'found' : 'refused';

    const { start, cycles, entries } = this.#layouts[position] as Layout;
    const cycleLength = cycleBytes(entries);
    if (!Number.isSafeInteger(address) || address < start || address - start + length > cycles * cycleLength)
      return 'unknown';
    let skip = (address - start) % cycleLength;
    for (let cycle = Math.floor((address - start) / cycleLength), left = length; left > 0; cycle++) {
      for (const entry of entries) {
        const taken = Math.min(left, entry.length - skip);
        if (taken > 0 && !inEntry(entry, entry.address + cycle * entry.stride + skip, taken, writes, spans))
          return 'unknown';
        left -= Math.max(taken, 0);
        skip = Math.max(skip - entry.length, 0);
      }
    }
    return 'found';
  }
}
