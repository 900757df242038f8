// The CQE reader on rings that no sound card would write.
import { expect, onTestFinished, test } from 'vitest';
import { QueueContext } from '../../src/sandbox/queue-context.js';
import { queueRecords } from '../../src/sandbox/records/queue.js';
import { PolledList } from '../../src/sandbox/rings/polled.js';
import { sandbox } from '../../src/sandbox/sandbox.js';
import { readPolled } from '../../src/verbs/completion/polled.js';
import { Batch } from '../../src/wqe/index.js';
import { Guarded, QPN, TestRing } from './ring.js';
import { Dice } from './scenario.js';

const ENTRIES = 8;
const POLLED = queueRecords.Polled.size;

/** A queue pair with sends 100 to 103 and receive 7 outstanding, and its completion ring. */
function queues() {
  const send = new TestRing(8);
  const [ring, record, doorbell, out, receives] = [ENTRIES * 64, 32, 8, ENTRIES * POLLED, 64].map(
    (size) => new Guarded(size),
  );
  record.bytes.fill(0);
  ring.bytes.fill(0xf0);
  const members = { ring: ring.address, entries: ENTRIES, stride: 64, doorbellRecord: doorbell.address };
  for (const [name, value] of Object.entries(members)) {
    sandbox().view.setUint32(record.address + queueRecords.CompletionRing.offsets[name], value, true);
  }
  const state = send.state.address;
  send.set({ sendCq: record.address, receiveCq: record.address, receiveEntries: 2, receiveStride: 16 });
  send.set({ receiveRing: receives.address, receiveIds: receives.address + 32 });
  sandbox().exports.attachQueue(state);
  onTestFinished(() => sandbox().exports.detachQueue(state));
  send.post(new Batch().send(100).send(101).send(102).send(103), new QueueContext());
  sandbox().exports.postReceive(state, 0, 7);

  const poll = () => {
    const length = sandbox().exports.pollCompletions(record.address, out.address, ENTRIES);
    const list = new PolledList(ENTRIES);
    sandbox().bytes.set(out.bytes, list.address);
    return Array.from({ length }, (_, at) => readPolled(list, at));
  };
  const isIntact = () => [send, ring, record, doorbell, out, receives].every((area) => area.isIntact);
  return { send, ring, doorbell, poll, isIntact };
}

/** The last eight bytes of a CQE, as mlx5dv.h has them. */
function writeCqe(ring: Guarded, slot: number, { opOwn, counter = 0, qpn = QPN }) {
  const cqe = Buffer.alloc(64);
  cqe.writeUInt32BE(0x0a00_0000 | qpn, 56);
  cqe.writeUInt16BE(counter, 60);
  cqe[63] = opOwn;
  ring.bytes.set(cqe, slot * 64);
}

test('one completion retires the requests before it, and tells the card', () => {
  const { send, ring, doorbell, poll } = queues();
  expect(poll()).toEqual([]);
  writeCqe(ring, 0, { opOwn: 0x00, counter: 2 });
  writeCqe(ring, 1, { opOwn: 0x01, counter: 3 });
  expect(poll()).toMatchObject([{ id: 102, status: 'success', opcode: 'send' }]);
  expect(send.get('consumer')).toBe(3);
  expect([...doorbell.bytes.subarray(0, 4)]).toEqual([0, 0, 0, 1]);
});

test.each([
  ['32 bytes of a receive', 0x24, 7],
  ['64 bytes of a receive', 0x28, 7],
  ['the result of a read', 0x04, 100],
])('a CQE that carries %s is an error', (_, opOwn, id) => {
  const { ring, poll } = queues();
  writeCqe(ring, 0, { opOwn });
  expect(poll()).toMatchObject([{ id, status: 'general_err', reason: expect.stringMatching(/holds the payload/) }]);
});

test.each([
  ['a WQE that was never posted', { opOwn: 0x00, counter: 4 }],
  ['a WQE from before the first', { opOwn: 0x00, counter: 0xffff }],
  ['another queue pair', { opOwn: 0x00, qpn: QPN + 4096 }],
  ['a resize', { opOwn: 0x50 }],
])('a CQE for %s is an error and frees nothing', (_, cqe) => {
  const { send, ring, poll } = queues();
  writeCqe(ring, 0, cqe);
  expect(poll()).toMatchObject([{ status: 'general_err', reason: expect.stringMatching(/no outstanding request/) }]);
  expect(send.get('consumer')).toBe(0);
});

test('random CQEs neither trap the module, nor leave their ranges, nor free more than was posted', () => {
  const dice = new Dice(4);
  const { send, ring, poll, isIntact } = queues();
  const context = new QueueContext();
  const batch = new Batch().send().inline(new Uint8Array(100));
  let polled = 0;
  for (let round = 0; round < 3000; round++) {
    send.post(batch, context);
    const bytes = Buffer.from(Array.from({ length: ring.size }, () => dice.below(256)));
    for (let at = 0; at < ring.size; at += 64) {
      if (!dice.oneIn(4)) bytes.writeUIntBE(dice.mostly(QPN, [0xff_ffff]), at + 57, 3);
      if (dice.oneIn(2)) bytes.writeUInt16BE((send.get('producer') - dice.below(10)) & 0xffff, at + 60);
    }
    ring.bytes.set(bytes);
    polled += poll().length;
    expect((send.get('producer') - send.get('consumer')) & 0xffff).toBeLessThanOrEqual(8);
  }
  expect(polled).toBeGreaterThan(1000);
  expect(send.get('producer')).toBeGreaterThan(100);
  expect(isIntact()).toBe(true);
});
