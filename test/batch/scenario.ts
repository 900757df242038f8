// Seeded queues and requests that lie close to every limit, on both sides of it.
import { Span, Wqe, wqe } from '../../src/wqe/index.js';
import { QPN } from './ring.js';

export class Dice {
  constructor(private state: number) {}

  below(limit: number) {
    this.state = (Math.imul(this.state, 1664525) + 1013904223) >>> 0;
    return Math.floor((this.state / 2 ** 32) * limit);
  }

  oneIn(odds: number) {
    return this.below(odds) === 0;
  }

  pick<T>(choices: readonly T[]) {
    return choices[this.below(choices.length)];
  }

  /** `usual`, but now and then one of the others. */
  mostly<T>(usual: T, others: readonly T[], odds = 16) {
    return this.oneIn(odds) ? this.pick(others) : usual;
  }
}

const RIGHTS = ['localWrite', 'remoteRead', 'remoteWrite', 'remoteAtomic'] as const;
const ADDRESSES = [0n, 0x7f00_1234_0000n, 0xffff_ff00n, 0x8000_0000_0000_0000n, 0xffff_ff00_0000_0000n];
const REGION = 4096;
const HUGE = 2 ** 33;

/** One of each length. An array that comes again is copied another way than a new one. */
const payloads = Array.from({ length: 201 }, (_, length) => Uint8Array.from({ length }, (_, at) => 255 - at - length));

const someRights = (dice: Dice) => dice.mostly([...RIGHTS], [RIGHTS.filter(() => dice.oneIn(2))], 6);

function randomKey(dice: Dice, key: number) {
  return {
    key,
    address: dice.pick(ADDRESSES),
    length: dice.mostly(REGION, [HUGE], 6),
    access: someRights(dice),
    pd: dice.mostly(1, [2, undefined], 30),
    kind: dice.mostly('region', ['window', undefined]),
    free: dice.oneIn(60),
    qpn: dice.mostly(undefined, [QPN, 7], 30),
  };
}

/** A span is usually its key's range, but may be larger or smaller, or have a key that nobody knows. */
function spanOver(dice: Dice, { key, address, length }) {
  const stated = dice.mostly(key, [key + 1, key + 0x10000], 50);
  const start = address + dice.mostly(0n, [4n, 64n, address === 0n ? 8n : -8n]);
  return new Span({ address: start, length: length + dice.mostly(0, [64, -64], 4), lkey: stated, rkey: stated });
}

export function randomQueue(dice: Dice) {
  const keys = [0x1200, 0x1301].map((key) => randomKey(dice, key));
  const peerKeys = [0x8000_2200, 0x2301].map((key) => randomKey(dice, key));
  const peer = {
    keys: dice.mostly(peerKeys, [undefined]),
    pd: 1,
    access: someRights(dice),
    reachable: !dice.oneIn(60),
    receive: dice.mostly(undefined, [null, [{ address: peerKeys[0].address, length: 64, lkey: peerKeys[0].key }]], 30),
  };
  const context = {
    transport: dice.mostly('rc', ['uc'], 8),
    qpn: dice.mostly(QPN, [undefined, QPN + 1], 40),
    pd: 1,
    keys: dice.mostly(keys, [undefined]),
    peer: dice.mostly(peer, [undefined], 8),
    maxSge: dice.mostly(undefined, [1, 2]),
    maxInline: dice.mostly(undefined, [0, 16]),
    signatures: dice.oneIn(80),
    device: { maxMessageBytes: dice.mostly(undefined, [64, 100], 8), maxWqeBytes: dice.mostly(undefined, [48, 64]) },
  };
  return {
    context,
    locals: keys.map((key) => spanOver(dice, key)),
    remotes: peerKeys.map((key) => spanOver(dice, key)),
  };
}

export function randomOffset(dice: Dice, span: Span, length: number) {
  const last = Math.max(span.length - length, 0);
  return dice.mostly(8 * dice.below(64), [last, last, Math.min(last + 1, span.length), Math.max(last - 64, 0), 4], 24);
}

function randomShape(dice: Dice, { locals, remotes }) {
  const op = dice.pick(['write', 'write', 'send', 'read', 'fetchAdd', 'compareSwap']);
  const gathers = op === 'write' || op === 'send';
  return {
    op,
    remote: dice.pick(remotes),
    local: dice.pick(locals),
    // Filled in with the series that requests of this shape share.
    series: (op === 'write' || op === 'read') && dice.oneIn(2) ? {} : undefined,
    inlines: dice.oneIn(gathers ? 4 : 60),
    inlineLength: dice.below(48),
    hasImm: gathers && dice.oneIn(3),
    invalidates: op === 'send' && dice.oneIn(40),
    flags: { signaled: dice.oneIn(4), fence: dice.oneIn(12), solicited: dice.oneIn(12) },
  };
}

function randomRequest(dice: Dice, shape) {
  const isAtomic = shape.op === 'fetchAdd' || shape.op === 'compareSwap';
  const pointers = isAtomic ? dice.mostly(1, [0, 2], 40) : dice.mostly(1, [0, 2, 2, 3, 9], 6);
  const pieces = Array.from({ length: pointers }, () => {
    const length = isAtomic ? dice.mostly(8, [4, 16], 40) : dice.mostly(1 + dice.below(64), [0, 64, 65, 101], 20);
    return { span: shape.local, offset: randomOffset(dice, shape.local, length), length };
  });
  if (shape.inlines) {
    const length = dice.mostly(shape.inlineLength, [dice.below(48), 12, 13, 28, 29, 44, 45, 200], 3);
    const inline = dice.mostly(
      payloads[length],
      [Uint8Array.from({ length: length + 1 }, () => dice.below(256)).subarray(1)],
      4,
    );
    pieces.splice(dice.mostly(0, [pieces.length], 4), dice.below(2), { inline, length });
  }
  const length = pieces.reduce((sum, piece) => sum + piece.length, 0);
  return {
    ...shape,
    pieces,
    length,
    remoteOffset: randomOffset(dice, shape.remote, length),
    id: dice.mostly(dice.below(1000), [2 ** 31 - 1, 2 ** 31, 2 ** 32 + 5, Number.MAX_SAFE_INTEGER]),
    imm: shape.hasImm && !shape.invalidates ? dice.below(2 ** 32) : undefined,
    operands: [0, 1].map(() => dice.pick([1, 2 ** 31, 2 ** 53 - 1, 0xfedc_ba98_7654_3210n])),
  };
}

/** Most requests have the shape of the one before, as the encoder's tightest loop needs. */
export function randomRequests(dice: Dice, queue) {
  let shape = randomShape(dice, queue);
  return Array.from({ length: 1 + dice.below(10) }, () => {
    if (dice.oneIn(4)) shape = randomShape(dice, queue);
    return randomRequest(dice, shape);
  });
}

export function addTo(batch, { op, remote, remoteOffset, id, operands, pieces, imm, invalidates, flags, series }) {
  const joinsSeries = series && pieces.length === 1 && pieces[0].span;
  if (joinsSeries) {
    series.open ??= batch[`${op}s`](remote, pieces[0].span);
    series.open.add(remoteOffset, pieces[0].offset, pieces[0].length, id);
  } else if (op === 'send') batch.send(id);
  else if (op === 'fetchAdd') batch.fetchAdd(remote, remoteOffset, operands[0], id);
  else if (op === 'compareSwap') batch.compareSwap(remote, remoteOffset, operands[1], operands[0], id);
  else batch[op](remote, remoteOffset, id);
  for (const { inline, span, offset, length } of joinsSeries ? [] : pieces)
    inline ? batch.inline(inline) : batch.data(span, offset, length);
  if (imm !== undefined) batch.imm(imm);
  if (invalidates) batch.invalidate(remote.rkey);
  for (const [flag, isSet] of Object.entries(flags)) if (isSet) batch[flag]();
}

export function leavesItsSpans({ op, pieces, remote, remoteOffset, length }) {
  if (pieces.some((piece) => piece.span && piece.length > 0 && piece.offset + piece.length > piece.span.length))
    return true;
  return op !== 'send' && remoteOffset + length > remote.length;
}

/** The same request from the typed builder. What that refuses to make is patched together from a write's bytes. */
export function build({ op, remote, remoteOffset, operands, pieces, imm, invalidates, flags }, index: number) {
  const data = pieces.map(({ inline, span, offset, length }) =>
    inline ? { inline } : { address: span.address + BigInt(offset), length, lkey: span.lkey },
  );
  const common = { qpn: QPN, index, ...flags, imm, data };
  if (op === 'send') return wqe.send({ ...common, invalidateRkey: invalidates ? remote.rkey : undefined });
  const target = { address: remote.address + BigInt(remoteOffset), rkey: remote.rkey };
  const write = wqe.write({ ...common, remote: target });
  if (op === 'write') return write;
  if (op === 'read') return write.with({ 'ctrl.opcode': 0x10 });

  const result = { address: 0, length: 8, lkey: 0 };
  const atomic = wqe[op]({
    ...flags,
    qpn: QPN,
    index,
    remote: target,
    result,
    add: operands[0],
    swap: operands[0],
    compare: operands[1],
  });
  const head = atomic.with({ 'ctrl.ds': write.ds + 1 }).bytes.subarray(0, 48);
  return Wqe.fromSegments([head, write.bytes.subarray(32)]);
}
