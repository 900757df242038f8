// A request means the same on an ordinary queue pair and on a direct one.
import { describe, expect, test } from 'vitest';
import { type Endpoint, type LoopbackOptions, openDevice, Wqe } from '../../src/index.js';
import { completions, payload, steppedPair } from './support.js';

const OPERATIONS = ['send', 'sendImm', 'write', 'read', 'bindWindow', 'keyList'] as const;
const OPTIONS = {
  operations: OPERATIONS,
  bufferAccess: ['localWrite', 'remoteRead', 'remoteWrite', 'bindWindow'],
} as const;
const ABC = Uint8Array.of(0xa, 0xb, 0xc);

type Make = (client: Endpoint) => object | object[];

/** What a user can see of a post: the error, or else the completions, the peer's memory and the last WQE's flags. */
function fate(make: Make, options: LoopbackOptions) {
  const { client, server } = steppedPair({ ...OPTIONS, ...options });
  client.mr.bytes.set(payload(64));
  server.postRecv();
  try {
    client.qp.post([make(client)].flat() as never);
  } catch (error) {
    return { error: `${error.name}: ${error.message}`, outstanding: client.qp.outstanding };
  }
  const sent = completions(client.cq).map(({ status, opcode }) => `${status} ${opcode}`);
  const ctrl = Wqe.from(client.qp.readSendRing().subarray(0, 16), 'rc');
  const length = completions(server.cq)[0]?.byteLength ?? 0;
  return { sent, received: [...server.mr.bytes.subarray(0, length)], flags: ctrl.get('ctrl.fm_ce_se') };
}

const send = (more: object) => ({ op: 'send', signaled: true, ...more });
const sent = (received: number[], flags = 0x08) => ({ sent: ['success send'], received, flags });
const refused = (message: RegExp) => ({ error: expect.stringMatching(message), outstanding: 0 });

// The flags are those of mlx5dv.h: CQ_UPDATE is 0x08, INITIATOR_SMALL_FENCE 0x20 and FENCE 0x80.
const CASES: [string, Make, object][] = [
  [
    'inline data ahead of buffers',
    ({ mr }) => send({ inline: ABC, data: [mr.range(0, 2)] }),
    sent([0xa, 0xb, 0xc, 1, 8]),
  ],
  [
    'inline data among buffers',
    ({ mr }) => send({ data: [mr.range(0, 1), { inline: ABC }] }),
    sent([1, 0xa, 0xb, 0xc]),
  ],
  ['an empty buffer', ({ mr }) => send({ data: [mr.range(0, 0), mr.range(1, 1)] }), sent([8])],
  ['no payload', () => send({}), sent([])],
  ['the small fence', () => send({ fence: 'small' }), sent([], 0x28)],
  ['a fence', () => send({ fence: true }), sent([], 0x88)],
  ['a fence given as 1', () => send({ fence: 1 }), sent([], 0x88)],
  ['no fence, by name', () => send({ fence: 'none' }), sent([])],
  ['a completion mode', () => ({ op: 'send', completion: 'always' }), sent([])],
  ['a completion mode that verbs lack', () => ({ op: 'send', completion: 'alwaysWithEvent' }), sent([], 0x0c)],
  ["a member of the caller's own", () => send({ label: 'first' }), sent([])],
  ['a checksum, which only frames have', () => send({ checksum: true }), sent([])],
  ['an unknown fence', () => send({ fence: 'yes' }), refused(/^RangeError: fence must be one of none, small/)],
  ['signalled', () => ({ op: 'send', signalled: true }), refused(/^TypeError: the option is spelt signaled/)],
  ['immediate', () => send({ immediate: 1 }), refused(/^TypeError: the option is spelt imm,/)],
  ['wr_id', () => send({ wr_id: 1 }), refused(/^TypeError: the option is spelt id,/)],
  ['an op that every object has', () => ({ op: 'toString' }), refused(/op cannot be "toString"/)],
  [
    'an op that was not asked for',
    ({ mr }) => ({ op: 'localInvalidate', key: mr.lkey }),
    refused(/without localInvalidate/),
  ],
  ['imm with invalidateRkey', () => send({ imm: 1, invalidateRkey: 1 }), refused(/not both/)],
  ['a buffer with no lkey', () => send({ data: [{ address: 0, length: 0 }] }), refused(/lkey is missing/)],
  ['a negative id after a sound request', () => [send({}), send({ id: -1 })], refused(/id must be a whole number/)],
  ['null in the list', () => [send({}), null as never], refused(/must be an object or a WQE/)],
  ['more than a WQE can hold', ({ mr }) => send({ inline: payload(1000), data: [mr] }), refused(/1008|63/)],
  [
    'a region for a window',
    ({ mr }) => ({ op: 'bindWindow', window: mr, region: mr, access: [] }),
    refused(/window cannot be a memory region/),
  ],
  [
    "another device's key",
    ({ mr }) => ({ op: 'keyList', key: openDevice().allocPd().createIndirectKey(), access: [], entries: [mr] }),
    refused(/belongs to another device/),
  ],
  [
    'a type 1 bind in a list',
    ({ pd, mr }) => [
      { op: 'bindWindow', window: pd.allocWindow(1), region: mr, access: ['remoteRead'] },
      send({ inline: ABC }),
    ],
    { sent: ['success send'], received: [0xa, 0xb, 0xc] },
  ],
];

test.each(CASES)('%s', (_, make, expected) => {
  const ordinary = fate(make, {});
  expect(ordinary).toMatchObject(expected);
  expect(fate(make, { direct: true })).toEqual(ordinary);
});

test.each([false, true])(
  'the request after a change of a key waits for it, whoever built either, with direct: %s',
  (direct) => {
    const { client } = steppedPair({ ...OPTIONS, direct });
    const { qp, pd, mr } = client;
    qp.post([{ op: 'bindWindow', window: pd.allocWindow(2), region: mr, access: ['remoteRead'], fence: 'small' }]);
    qp.post([{ op: 'send' }, { op: 'send' }]);
    // The bind takes three blocks, and fm_ce_se is the twelfth byte of a WQE.
    const ring = qp.readSendRing();
    expect([ring[3 * 64 + 11], ring[4 * 64 + 11]]).toEqual([0x20, 0]);
  },
);

test('what verbs cannot express is refused where there are no raw WQEs', () => {
  expect(fate(() => send({ fence: 'small' }), { rawWqe: false })).toEqual(
    refused(/fence: 'small' needs an mlx5 queue pair that takes raw WQEs/),
  );
});

// The differences that docs/guide/posting.md lists.
describe('only a direct queue pair', () => {
  test('takes more than maxSge buffers, if the WQE fits', () => {
    const three: Make = ({ mr }) => send({ data: [0, 1, 2].map((offset) => mr.range(offset, 1)) });
    expect(fate(three, { maxSge: 2 })).toEqual(refused(/3 buffers.*raise maxSge/));
    expect(fate(three, { maxSge: 2, direct: true })).toEqual(sent([1, 8, 15]));
  });

  test('takes more than maxInline bytes, if the WQE fits', () => {
    const long: Make = () => send({ inline: payload(400) });
    expect(fate(long, {})).toEqual(refused(/400 inline bytes.*raise maxInline/));
    expect(fate(long, { direct: true })).toEqual(sent([...payload(400)]));
  });

  test('validates every ordinary request', () => {
    const stray: Make = ({ mr }) => send({ data: [{ ...mr.range(0, 8), lkey: mr.lkey + 0x1000 }] });
    expect(fate(stray, {})).toMatchObject({ sent: ['loc_prot_err undefined'] });
    expect(fate(stray, { direct: true })).toEqual(refused(/bad-lkey/));
  });
});
