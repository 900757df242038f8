import { expect, test } from 'vitest';
import { fastPathHits } from '../../src/sandbox/fast-paths.js';
import { QueueContext } from '../../src/sandbox/queue-context.js';
import { lastReport } from '../../src/sandbox/report.js';
import { sandbox } from '../../src/sandbox/sandbox.js';
import { type ValidationContext, validate, wqe } from '../../src/wqe/index.js';
import { buffer, fetchAdd, localKey, peerKey, qpn, read, send, write } from '../wqe/rules/case.js';
import { RandomInputs } from '../wqe/samples.js';

test('the fast check gives the verdict and the segments of the full one, on ordinary WQEs with each bit flipped', () => {
  const { exports, bytes } = sandbox();
  const at = sandbox().allocate(256);
  const keys = [
    localKey,
    { key: 0x1235, access: [] },
    { key: 0x1236, pd: 2 },
    { key: 0x1230, free: true },
    { key: 0x123c, qpn: 1 },
  ];
  const live = {
    qpn,
    pd: 1,
    keys,
    maxWqeBytes: 64,
    maxSge: 2,
    maxInline: 14,
    device: { maxWqeBytes: 80, maxMessageBytes: 200 },
  };
  const contexts = [
    {},
    { transport: 'uc' },
    { staleBytes: true },
    { peer: { pd: 2, keys: [peerKey, { key: 0x5679, access: ['remoteRead'] }, { key: 0x567a, pd: 3 }] } },
    { peer: { access: ['remoteWrite'], receive: [buffer] } },
    { peer: { access: ['remoteRead'] } },
    live,
    { ...live, maxWqeBytes: 128, staleBytes: true, ring: { blocks: 1, producer: 0 } },
  ].map((context) => new QueueContext(context as ValidationContext).address);
  const ordinary = [
    send,
    write,
    read,
    fetchAdd,
    wqe.send({ qpn, imm: 1, inline: new Uint8Array(13) }),
    wqe.send({ qpn, data: [buffer, buffer] }),
  ];
  const random = new RandomInputs(3);
  const listedSegments = () =>
    lastReport()
      .segments()
      .map(({ layout, offset, size }) => `${layout.type} ${offset} ${size}`)
      .join();
  const hitsBefore = fastPathHits('check');
  const counts = { sound: 0, faulty: 0 };
  for (const { bytes: original } of ordinary) {
    for (let bit = 0; bit < 8 * original.length; bit++) {
      for (let round = 0; round < 48; round++) {
        bytes.set(original, at);
        bytes.set(original.subarray(-16), at + original.length);
        bytes[at + (bit >> 3)] ^= 1 << (bit & 7);
        if (round >= 16) bytes[at + random.below(original.length)] = random.below(2) * random.below(256);
        const length = original.length + (round % 16 < 8 ? 0 : 16 * (random.below(3) - 1));
        const context = contexts[round % contexts.length];
        const full = exports.inspectWqe(at, length, context);
        const segments = listedSegments();
        if (exports.checkWqe(at, length, context) !== full || listedSegments() !== segments)
          expect.fail(
            `context ${round % contexts.length}: ${Buffer.from(bytes.subarray(at, at + length)).toString('hex')}`,
          );
        counts[full === 0 ? 'sound' : 'faulty']++;
      }
    }
  }
  expect(Math.min(counts.sound, counts.faulty)).toBeGreaterThan(20_000);
  // Or the comparison would be of the full check with itself.
  expect(fastPathHits('check') - hitsBefore).toBeGreaterThan(counts.sound / 2);
});

test('a context flag that the allow-list lacks sends a plain WQE to the full check', () => {
  const hitsWith = (context: ValidationContext) => {
    const before = fastPathHits('check');
    validate(write, { transport: 'rc', ...context });
    return fastPathHits('check') - before;
  };
  expect([{}, { linkLayer: 'roce' as const }, { staleBytes: true }].map(hitsWith)).toEqual([1, 1, 1]);
  expect([{ signatures: true }, { peer: { reachable: false } }, { peer: { receive: null } }].map(hitsWith)).toEqual([
    0, 0, 0,
  ]);
});

test('the builder takes its fast path for one pointer, and gives the bytes of the general one', () => {
  const remote = { address: 0x7f00_1234_0000n, rkey: 0x5678 };
  for (const build of [wqe.send, wqe.write, wqe.read]) {
    const options = { qpn, index: 7, remote, data: [{ ...buffer, address: BigInt(buffer.address) }], signaled: true };
    const before = fastPathHits('build');
    expect(build(options).hex).toBe(build({ ...options, route: { transport: 'rc' } }).hex);
    expect(fastPathHits('build') - before).toBe(1);
  }
});
