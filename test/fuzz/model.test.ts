// The prediction and the comparison, against values worked out by hand. No device is involved.
import { expect, test } from 'vitest';
import { ARENA_START, Keys, pristine, CLIENT_QPN as qpn, routeOf, within } from '../../src/fuzz/cases/testbed.js';
import { judgeSends } from '../../src/fuzz/judge.js';
import { Predictor } from '../../src/fuzz/model/predictor.js';
import { Confinement } from '../../src/fuzz/target/confinement.js';
import { wqe } from '../../src/wqe/index.js';
import { runNode } from '../support/process.js';
import { caseOf, profile } from './support.js';

const predictor = new Predictor(profile);
const offsetOf = ({ address }: { address: number }) => address - ARENA_START;
const before = (buffer: { address: number; length: number }) => [
  ...pristine.subarray(offsetOf(buffer), offsetOf(buffer) + buffer.length),
];
const after = (buffer: { address: number; length: number }) => [
  ...predictor.memory.expected.subarray(offsetOf(buffer), offsetOf(buffer) + buffer.length),
];
const changedBytes = () => predictor.memory.expected.filter((byte, at) => byte !== pristine[at]).length;

const source = within(Keys.source, 10, 5);
const remote = within(Keys.remote, 104, 8);
const result = within(Keys.sink, 0, 8);
const write = wqe.write({ qpn, signaled: true, remote, inline: Uint8Array.of(1, 2, 3), data: [source] });
const badKey = write.with({ 'data[0].lkey': Keys.stale.key });

test('a write moves its pieces in order, and nothing else', () => {
  expect(predictor.predict(caseOf([write])).gap).toBeUndefined();
  expect(after(remote)).toEqual([1, 2, 3, ...before(source)]);
  expect(changedBytes()).toBeLessThanOrEqual(8);
  predictor.predict(caseOf([badKey]));
  expect(changedBytes()).toBe(0);
});

test('a datagram lands after 40 bytes of its receive, across its pieces', () => {
  const data = within(Keys.source, 0, 10);
  const { receives } = predictor.predict(
    caseOf([wqe.send({ qpn, route: routeOf('ud'), data: [data] })], { receive: 'split' }),
  );
  expect(receives).toMatchObject([{ status: 'success', byteLength: 50 }]);
  const pieces = [within(Keys.inbox, 3040, 7), within(Keys.inbox, 16, 1), within(Keys.inbox, 64, 2)];
  expect(pieces.flatMap(after)).toEqual(before(data));
});

test('an interleaved key skips between its pieces', () => {
  const sink = within(Keys.sink, 0, 12);
  predictor.predict(caseOf([wqe.read({ qpn, remote: within(Keys.stripedKey, 38, 12), data: [sink] })]));
  expect(after(sink)).toEqual(
    [within(Keys.remote, 38, 2), within(Keys.sink, 640, 8), within(Keys.remote, 48, 2)].flatMap(before),
  );
});

test('a masked add with every bit a boundary is an exclusive or, and returns the old word', () => {
  const ones = 2n ** 64n - 1n;
  predictor.predict(caseOf([wqe.maskedFetchAdd({ qpn, size: 8, remote, result, add: ones, fieldBoundary: ones })]));
  expect(after(remote)).toEqual(before(remote).map((byte) => byte ^ 0xff));
  expect(after(result)).toEqual(before(remote));
});

test('the valid WQEs that cases start from draw no finding', async () => {
  expect(await runNode(['scripts/fuzz/check-seeds.mjs'])).toMatchObject({ stdout: '', status: 0 });
});

test('what nobody knows is not modelled', () => {
  const read = wqe.read({ qpn, remote, data: [result] });
  const sendResult = (fence: boolean) => wqe.send({ qpn, fence, data: [result] });
  expect(predictor.predict(caseOf([read, sendResult(false)])).gap).toBe('unordered-memory-access');
  expect(predictor.predict(caseOf([read, sendResult(true)])).gap).toBeUndefined();
  const shortTso = wqe.tso({ qpn, mss: 64, route: { transport: 'eth', header: new Uint8Array(17) } });
  expect(predictor.predict(caseOf([shortTso])).gap).toBe('status-unknown');
  const overOwnGrh = wqe.send({ qpn, route: routeOf('ud'), data: [within(Keys.inbox, 0, 1)] });
  expect(predictor.predict(caseOf([overOwnGrh])).gap).toBe('unordered-memory-access');
  expect(predictor.predict(caseOf([write.with({ 'ctrl.fm': 7 })])).gap).toBe('status-unknown');
});

test('every completion is compared: the failure, the flush after it, and the silence before it', () => {
  const fuzzCase = caseOf([write.with({ 'ctrl.ce': 0 }), badKey, write]);
  const prediction = predictor.predict(fuzzCase);
  const judge = (statuses: Record<number, string>) => {
    const sends = Object.entries(statuses).map(([id, status]) => ({ id: Number(id), status }));
    return judgeSends(fuzzCase, prediction, { sends, receives: [], hasMarker: false, finished: true } as never);
  };
  expect(judge({ 2: 'loc_prot_err', 3: 'wr_flush_err' })).toBeUndefined();
  expect(judge({ 1: 'success', 2: 'loc_prot_err', 3: 'wr_flush_err' })).toMatchObject({
    step: 0,
    expected: 'no completion',
  });
  expect(judge({ 2: 'loc_len_err', 3: 'wr_flush_err' })).toMatchObject({ step: 1, observed: 'loc_len_err' });
  expect(judge({ 2: 'loc_prot_err', 3: 'success' })).toMatchObject({ step: 2, expected: 'wr_flush_err' });
});

test("a real card is given nothing that could reach another's queue, memory or host", () => {
  const confinement = new Confinement(profile);
  const datagram = wqe.send({ qpn, route: routeOf('ud'), data: [source] });
  const invalidate = wqe.localInvalidate({ qpn, key: Keys.listKey.key });
  const allowed = [write, badKey, datagram, datagram.with({ 'av.qkey': 1 }), invalidate];
  const skipped = [
    datagram.with({ 'av.rlid': 2 }),
    datagram.with({ 'av.dqp_dct': 1 }),
    datagram.with({ 'avExtension.grh': 1 }),
    datagram.with({ 'ctrl.ds': 2 }),
    wqe.send({ qpn, route: { transport: 'xrc', srqn: 1 } }),
    wqe.send({ qpn, route: { transport: 'eth', header: new Uint8Array(18) } }),
    wqe.enable({ qpn, queue: 'send', targetQpn: 1, count: 1 }),
    write.with({ 'ctrl.opcode': 0x33 }),
    write.with({ 'ctrl.opmod': 1 }),
    invalidate.with({ 'umr.mkey_mask': 1 << 7 }),
  ];
  expect(allowed.filter((each) => !confinement.allows(caseOf([each])))).toEqual([]);
  expect(skipped.filter((each) => confinement.allows(caseOf([each])))).toEqual([]);
});
