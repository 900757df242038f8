// Makes a failing case as simple as it can be while it still fails.

import { readBits } from '../../format/bits.js';
import { ALWAYS_SIGNALED } from '../../format/control.js';
import { OCTOWORD_BYTES } from '../../format/field.js';
import { type FuzzCase, type Step, withStep } from '../cases/case.js';
import { Fields, isRoute, Kind } from '../cases/fields.js';
import { walked } from '../cases/staged-wqe.js';
import { Keys, positionOfKey, testbedKeys } from '../cases/testbed.js';
import { halvings, minimize } from '../minimize.js';

/** Shrinking sets fields to zero, except these: they say what the WQE is, where it goes and which memory it names. */
const IDENTITY: readonly string[] = [
  'opcode',
  'qpn',
  'ds',
  'ce',
  'inline',
  'byteCount',
  'lkey',
  'rkey',
  'address',
  'headerSize',
];
const NOTHING = new Uint8Array(0);
const LONG_BITS = 64;
const STAND_INS = [...testbedKeys, { ...Keys.remote, key: Keys.remote.key + 1 }];
/** Past the first cycle of the interleaved key, and aligned for an atomic. */
const STAND_IN_OFFSET = 96;

function simplerWqes(bytes: Uint8Array, { transport }: FuzzCase): Uint8Array[] {
  const staged = walked(bytes, transport);
  const simpler: Uint8Array[] = [];
  const offer = (change: () => void): void => {
    change();
    simpler.push(staged.copy());
    staged.load(bytes);
  };
  const cut = (start: number, end: number): void => {
    const counted = Math.max(Math.min(end, staged.get(Fields.ds) * OCTOWORD_BYTES) - start, 0);
    staged.replace(start, end, NOTHING);
    staged.set(Fields.ds, 0, staged.get(Fields.ds) - counted / OCTOWORD_BYTES);
  };
  for (const run of halvings(staged.count - 1)) {
    for (let last = staged.count; last - run >= 1; last -= run) {
      const [start, end] = [staged.offsetAt(last - run), staged.offsetAt(last)];
      if (start % OCTOWORD_BYTES === 0 && end % OCTOWORD_BYTES === 0) offer(() => cut(start, end));
    }
  }
  if (staged.get(Fields.ce) !== ALWAYS_SIGNALED) offer(() => staged.set(Fields.ce, 0, ALWAYS_SIGNALED));
  for (let position = 0; position < staged.count; position++) {
    const at = staged.offsetAt(position);
    const length = staged.kindAt(position) === Kind.data ? staged.get(Fields.byteCount, at) : 0;
    for (const less of new Set([1, length >> 1]))
      if (less > 0 && less < length) offer(() => staged.set(Fields.byteCount, at, less));
    for (const field of isRoute(staged.kindAt(position)) ? [] : staged.layoutAt(position).fields) {
      if (IDENTITY.includes(field.key) || field.width > LONG_BITS || Number(readBits(staged.bytes, at, field)) === 0)
        continue;
      offer(() => staged.setBits(field, at, 0n));
    }
  }
  return simpler;
}

/** The WQE with a key that needs no earlier WQE in place of one that a UMR or an invalidation has changed. */
function withReadyKeys(bytes: Uint8Array, { transport }: FuzzCase): Uint8Array[] {
  const staged = walked(bytes, transport);
  const variants: Uint8Array[] = [];
  for (let position = 1; position < staged.count; position++) {
    const isRemote = staged.kindAt(position) === Kind.raddr;
    const at = staged.offsetAt(position);
    const field = isRemote ? Fields.rkey : Fields.lkey;
    const isBuffer = isRemote || staged.kindAt(position) === Kind.data;
    if (!isBuffer || testbedKeys[positionOfKey(staged.get(field, at))]?.kind === 'region') continue;
    for (const { key, address } of STAND_INS) {
      staged.set(field, at, key);
      staged.setAddress(isRemote ? Fields.remoteAddress : Fields.address, at, address + STAND_IN_OFFSET);
      variants.push(staged.copy());
      staged.load(bytes);
    }
  }
  return variants;
}

function* simplerCases(fuzzCase: FuzzCase): Generator<FuzzCase> {
  const { steps } = fuzzCase;
  if (steps.length > 2) for (const step of steps) yield { ...fuzzCase, steps: [step] };
  if (steps.length > 1) for (const position of steps.keys()) yield { ...fuzzCase, steps: steps.toSpliced(position, 1) };
  for (const step of steps.length > 1 ? steps : []) {
    for (const bytes of withReadyKeys(step.bytes, fuzzCase)) yield { ...fuzzCase, steps: [{ bytes, via: 'raw' }] };
  }
  if (fuzzCase.blocksToRingEnd !== 0) yield { ...fuzzCase, blocksToRingEnd: 0 };
  if (fuzzCase.receive !== 'whole') yield { ...fuzzCase, receive: 'whole' };
  if (fuzzCase.peer !== 'ready') yield { ...fuzzCase, peer: 'ready' };
  for (const [position, { bytes, via }] of steps.entries()) {
    const replaced = (step: Step): FuzzCase => withStep(fuzzCase, position, step);
    if (via !== 'raw') yield replaced({ bytes, via: 'raw' });
    if (via !== 'ordinary') for (const simpler of simplerWqes(bytes, fuzzCase)) yield replaced({ bytes: simpler, via });
  }
}

export function shrink(
  fuzzCase: FuzzCase,
  stillFails: (candidate: FuzzCase) => Promise<boolean>,
  limit: number,
): Promise<FuzzCase> {
  return minimize(simplerCases, fuzzCase, stillFails, limit);
}
