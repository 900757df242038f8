// Sends, writes, reads and atomics.

import { setTimeout as sleep } from 'node:timers/promises';
import { MAX_U64 } from '../../base/values.js';
import { GRH_BYTES } from '../../format/context.js';
import { RELIABLE } from '../../format/operations.js';
import type { Completion, MemoryWindow, OrdinaryRequest } from '../../verbs/index.js';
import type { ReliableRoute } from '../../wqe/build/route.js';
import { type Wqe, wqe } from '../../wqe/index.js';
import type { Message, ResponderPart, Side, Workload } from './workload.js';

const ATOMIC_BYTES = 8;

export function immediateOf({ round }: Message): number {
  return (round ^ 0xa5c3_0000) >>> 0;
}

/** A responder that posts a receive for each message. `expect` checks the rest of its completion. */
function receiver(side: Side, expect: (completion: Completion, message: Message) => boolean): ResponderPart {
  const { endpoint, size, timeout } = side;
  const header = endpoint.qp.transport === 'ud' ? GRH_BYTES : 0;
  return {
    prepare(message) {
      side.spoil(message);
      endpoint.postRecv([side.range(message.slot, header)], { id: message.round });
    },
    async verify(message) {
      const completion = await endpoint.cq.next({ timeout });
      const isWhole = completion.id === message.round && completion.byteLength === header + size;
      return isWhole && expect(completion, message) && side.holds(message);
    },
  };
}

/** A responder that is written to. On UC the sender's completion does not mean that the bytes have arrived. */
export function writeTarget(side: Side): ResponderPart {
  return {
    prepare: (message) => side.spoil(message),
    async verify(message) {
      const deadline = performance.now() + (side.endpoint.qp.transport === 'uc' ? side.timeout : 0);
      while (!side.holds(message) && performance.now() < deadline) await sleep(1);
      return side.holds(message);
    },
  };
}

function sender(side: Side, extra: (message: Message) => { imm?: number; invalidateRkey?: number }) {
  return {
    request(message: Message): OrdinaryRequest {
      side.fill(message);
      return { op: 'send', data: [side.range(message.slot)], ...extra(message) };
    },
  };
}

function writer(side: Side, extra: (message: Message) => { imm?: number }) {
  return {
    request(message: Message): OrdinaryRequest {
      side.fill(message);
      return { op: 'write', data: [side.range(message.slot)], remote: side.remote(message.slot), ...extra(message) };
    },
  };
}

export const send: Workload = {
  transports: [...RELIABLE, 'uc', 'ud', 'srd'],
  operations: ['send'],
  opcode: 'send',
  requester: (side) => sender(side, () => ({})),
  responder: (side) => receiver(side, ({ opcode, imm }) => opcode === 'recv' && imm === undefined),
};

export const sendImm: Workload = {
  ...send,
  operations: ['sendImm'],
  requester: (side) => sender(side, (message) => ({ imm: immediateOf(message) })),
  responder: (side) => receiver(side, ({ opcode, imm }, message) => opcode === 'recv' && imm === immediateOf(message)),
};

/** The responder binds a window for each message. It could not bind it again had the send not invalidated it. */
export const sendInvalidate: Workload = {
  transports: ['rc', 'uc'],
  operations: ['sendInvalidate'],
  responderOperations: ['bindWindow'],
  opcode: 'send',
  sizeUnit: 1,
  requester: (side) => sender(side, ({ peerKey }) => ({ invalidateRkey: peerKey })),
  responder(side) {
    const { pd, mr } = side.endpoint;
    const windows = Array.from({ length: side.depth }, () => pd.allocWindow(2));
    return {
      ...receiver(side, ({ invalidatedRkey }, { slot }) => invalidatedRkey === windows[slot]?.rkey),
      async offerKey({ slot }) {
        const window = windows[slot] as MemoryWindow;
        const part = { offset: side.offset(slot), length: side.size };
        await side.perform({ op: 'bindWindow', window, region: mr, ...part, access: ['remoteWrite'] });
        return window.rkey;
      },
    };
  },
};

export const write: Workload = {
  transports: [...RELIABLE, 'uc', 'srd'],
  operations: ['write'],
  opcode: 'rdma_write',
  requester: (side) => writer(side, () => ({})),
  responder: writeTarget,
};

export const writeImm: Workload = {
  ...write,
  operations: ['writeImm'],
  requester: (side) => writer(side, (message) => ({ imm: immediateOf(message) })),
  responder: (side) =>
    receiver(side, ({ opcode, imm }, message) => opcode === 'recv_rdma_with_imm' && imm === immediateOf(message)),
};

export const read: Workload = {
  transports: [...RELIABLE, 'srd'],
  operations: ['read'],
  opcode: 'rdma_read',
  requester: (side) => ({
    request(message) {
      side.spoil(message);
      return { op: 'read', data: [side.range(message.slot)], remote: side.remote(message.slot) };
    },
    verify: (message) => side.holds(message),
  }),
  responder: (side) => ({ prepare: (message) => side.fill(message) }),
};

/** The target word starts as the round's pattern, which the requester must get back. */
function atomic(
  traits: Pick<Workload, 'operations' | 'opcode'>,
  build: (side: Side, slot: number, before: bigint) => OrdinaryRequest | Wqe,
  outcome: (before: bigint) => bigint,
): Workload {
  const wordOf = (bytes: Uint8Array): bigint => Buffer.from(bytes).readBigUInt64LE();
  return {
    ...traits,
    transports: RELIABLE,
    fixedSize: ATOMIC_BYTES,
    requester: (side) => ({
      request(message) {
        side.spoil(message);
        return build(side, message.slot, wordOf(side.pattern.of(message.round)));
      },
      verify: (message) => side.holds(message),
    }),
    responder: (side) => ({
      prepare: (message) => side.fill(message),
      verify: ({ slot, round }) =>
        wordOf(side.bytes(slot)) === BigInt.asUintN(64, outcome(wordOf(side.pattern.of(round)))),
    }),
  };
}

const OPERAND = 0x0123_4567_89ab_cdefn;
const LOW_HALF = 0xffff_ffffn;
const HIGH_HALF = MAX_U64 ^ LOW_HALF;

const places = (side: Side, slot: number) => ({ remote: side.remote(slot), result: side.range(slot) });
const rawBasics = ({ endpoint }: Side) => ({
  qpn: endpoint.qp.number,
  route: endpoint.route as ReliableRoute | undefined,
  signaled: true,
});

export const compareSwap: Workload = atomic(
  { operations: ['compareSwap'], opcode: 'comp_swap' },
  (side, slot, before) => ({ op: 'compareSwap', ...places(side, slot), compare: before, swap: before ^ OPERAND }),
  (before) => before ^ OPERAND,
);

export const fetchAdd: Workload = atomic(
  { operations: ['fetchAdd'], opcode: 'fetch_add' },
  (side, slot) => ({ op: 'fetchAdd', ...places(side, slot), add: OPERAND }),
  (before) => before + OPERAND,
);

/** Compares only the low half, and swaps only the high one. */
export const maskedCompareSwap: Workload = atomic(
  { operations: ['compareSwap'] },
  (side, slot, before) =>
    wqe.maskedCompareSwap({
      ...rawBasics(side),
      size: ATOMIC_BYTES,
      ...places(side, slot),
      compare: before ^ HIGH_HALF,
      compareMask: LOW_HALF,
      swap: OPERAND,
      swapMask: HIGH_HALF,
    }),
  (before) => (OPERAND & HIGH_HALF) | (before & LOW_HALF),
);

/** With a field boundary at every bit, no carry is kept and the sum is an exclusive or. */
export const maskedFetchAdd: Workload = atomic(
  { operations: ['fetchAdd'] },
  (side, slot) =>
    wqe.maskedFetchAdd({
      ...rawBasics(side),
      ...places(side, slot),
      size: ATOMIC_BYTES,
      add: OPERAND,
      fieldBoundary: MAX_U64,
    }),
  (before) => before ^ OPERAND,
);

export const nop: Workload = {
  transports: [...RELIABLE, 'uc', 'ud'],
  operations: ['send'],
  fixedSize: 0,
  requester: ({ endpoint }) => ({ request: () => wqe.nop({ qpn: endpoint.qp.number, signaled: true }) }),
  responder: () => ({}),
};
