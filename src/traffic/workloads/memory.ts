// Operations on the requester's own memory and keys. Each is checked by moving a payload through what it made.
import type { IndirectKey, MemoryRange, MemoryWindow, OrdinaryRequest } from '../../verbs/index.js';
import { writeTarget } from './transfer.js';
import type { Message, Side, Workload } from './workload.js';

export const memcpy: Workload = {
  transports: ['rc', 'dci'],
  operations: ['memcpy'],
  opcode: 'driver3',
  sizeUnit: 1,
  requester(side) {
    const { size, pattern } = side;
    const copies = side.endpoint.pd.allocMr(side.depth * size);
    const copyIn = (slot: number): Uint8Array => copies.bytes.subarray(slot * size, (slot + 1) * size);
    return {
      request(message) {
        side.fill(message);
        pattern.spoil(copyIn(message.slot), message.round);
        return {
          op: 'memcpy',
          source: side.range(message.slot),
          destination: copies.range(message.slot * size),
          length: size,
        };
      },
      verify: ({ slot, round }) => pattern.matches(copyIn(slot), round),
    };
  },
  responder: () => ({}),
};

/** A window for each slot. A type 2 window must be invalidated before it is bound again. */
function slotWindows(side: Side) {
  const { pd, mr } = side.endpoint;
  const windows = Array.from({ length: side.depth }, () => pd.allocWindow(2));
  const windowOf = ({ slot }: Message): MemoryWindow => windows[slot] as MemoryWindow;
  return {
    offerKey: (message: Message): number => windowOf(message).rkey,
    bind(message: Message): OrdinaryRequest {
      side.fill(message);
      const part = { offset: side.offset(message.slot), length: side.size };
      return { op: 'bindWindow', window: windowOf(message), region: mr, ...part, access: ['remoteRead'], fence: true };
    },
    invalidate: (message: Message): OrdinaryRequest => ({ op: 'localInvalidate', key: windowOf(message).rkey }),
    nextKey: (message: Message): number => windowOf(message).nextRkey,
  };
}

/** The responder reads each payload through the window. */
export const bind: Workload = {
  transports: ['rc'],
  operations: ['bindWindow', 'localInvalidate'],
  responderOperations: ['read'],
  opcode: 'bind_mw',
  sizeUnit: 1,
  requester(side) {
    const windows = slotWindows(side);
    return {
      before: (message) => (message.round < side.depth ? [] : [windows.invalidate(message)]),
      request: windows.bind,
      offerKey: windows.offerKey,
    };
  },
  responder: (side) => ({
    prepare: (message) => side.spoil(message),
    async verify(message) {
      const { slot, peerKey } = message;
      await side.perform({ op: 'read', data: [side.range(slot)], remote: side.remote(slot, peerKey) });
      return side.holds(message);
    },
  }),
};

/** Each window is bound again straight after, which fails unless it was invalidated, and then read through. */
export const localInvalidate: Workload = {
  ...bind,
  opcode: 'local_inv',
  requester(side) {
    const windows = slotWindows(side);
    const isFirstUse = ({ round }: Message): boolean => round < side.depth;
    return {
      before: (message) => (isFirstUse(message) ? [windows.bind(message)] : []),
      request: (message) => ({
        op: 'localInvalidate',
        fence: true,
        key: isFirstUse(message) ? windows.nextKey(message) : windows.offerKey(message),
      }),
      after: (message) => [windows.bind(message)],
      offerKey: windows.offerKey,
    };
  },
};

type Layout =
  { op: 'keyList'; entries: MemoryRange[] } | { op: 'keyInterleaved'; entries: MemoryRange[]; repeat: number };

/** `scramble` puts the payload in the slot out of order, and gives the layout that a write then gathers it by. */
function indirect(sizeUnit: number, scramble: (side: Side, message: Message) => Layout): Workload {
  return {
    transports: ['rc'],
    operations: ['keyList', 'keyInterleaved', 'write'],
    opcode: 'driver1',
    sizeUnit,
    requester(side) {
      const keys = Array.from({ length: side.depth }, () => side.endpoint.pd.createIndirectKey());
      const keyOf = ({ slot }: Message): IndirectKey => keys[slot] as IndirectKey;
      return {
        request: (message) => ({ key: keyOf(message), access: [], ...scramble(side, message) }),
        after: (message) => [
          { op: 'write', data: [keyOf(message).range(0, side.size)], remote: side.remote(message.slot), fence: true },
        ],
      };
    },
    responder: writeTarget,
  };
}

/** The halves change places. */
export const keyList: Workload = indirect(2, (side, { slot, round }) => {
  const half = side.size / 2;
  const payload = side.pattern.of(round);
  side.bytes(slot).set(payload.subarray(half));
  side.bytes(slot).set(payload.subarray(0, half), half);
  const { mr } = side.endpoint;
  return { op: 'keyList', entries: [mr.range(side.offset(slot) + half, half), mr.range(side.offset(slot), half)] };
});

const CHUNK = 4;

/** Even chunks go to the slot's first half, and odd ones to its second. */
export const keyInterleaved: Workload = indirect(2 * CHUNK, (side, { slot, round }) => {
  const half = side.size / 2;
  const repeat = half / CHUNK;
  const payload = side.pattern.of(round);
  const bytes = side.bytes(slot);
  for (let chunk = 0; chunk < 2 * repeat; chunk++) {
    bytes.set(payload.subarray(chunk * CHUNK, (chunk + 1) * CHUNK), (chunk % 2) * half + (chunk >> 1) * CHUNK);
  }
  const entryAt = (start: number) => side.endpoint.mr.range(side.offset(slot) + start, CHUNK);
  return { op: 'keyInterleaved', entries: [entryAt(0), entryAt(half)], repeat };
});
