import { expect, test } from 'vitest';
import { transports } from '../../src/format/opcodes.js';
import { faults } from '../../src/format/rules/index.js';
import { layoutOf, layouts } from '../../src/format/segments/index.js';
import { QueueContext } from '../../src/sandbox/queue-context.js';
import { records } from '../../src/sandbox/records/check.js';
import { lastReport } from '../../src/sandbox/report.js';
import { sandbox, wasmBytes } from '../../src/sandbox/sandbox.js';
import { type ValidationContext, wqe } from '../../src/wqe/index.js';
import { buffer, fetchAdd, localKey, peerKey, qpn, read, send, windowKey, write } from '../wqe/rules/case.js';
import { RandomInputs } from '../wqe/samples.js';

const INPUTS = 1_000_000;
const ARENA_BYTES = 4096;

test('the module imports its memory and nothing else', () => {
  expect(WebAssembly.Module.imports(new WebAssembly.Module(wasmBytes()))).toEqual([
    { module: 'env', name: 'memory', kind: 'memory' },
  ]);
});

test('a million random inputs never trap the module, and it touches nothing outside them', () => {
  const box = sandbox();
  const keys = [localKey, windowKey, { key: 0 }];
  const everything = {
    qpn,
    pd: 1,
    keys,
    maxWqeBytes: 256,
    maxSge: 4,
    maxInline: 64,
    mtu: 1024,
    signatures: true,
    streams: 2,
    device: 'connectx-4-lx',
    ring: { blocks: 8, producer: 5, consumer: 1 },
    peer: { keys: [peerKey, { key: 0 }], receive: [buffer], qkey: 1 },
  } as const;
  const contexts = transports
    .flatMap((transport) => [{ transport }, { ...everything, transport }])
    .map((context) => new QueueContext(context).address);
  const headers = ['data', 'srqNext', 'receiveSignature'].map((type) => layouts.indexOf(layoutOf(type)));
  const arena = box.allocate(ARENA_BYTES);
  const middle = arena + 1024;
  const { bytes, words, exports } = box;
  const firstFinding = words[(exports.reportAddress() + records.Report.offsets.findings) >> 2] >> 2;
  const findingCount = (exports.reportAddress() + records.Report.offsets.findingCount) >> 2;
  const findingWords = records.FindingRecord.size >> 2;
  const reached = new Set<number>();

  function check(at: number, length: number, kind: number, context: number): number {
    let digest: number;
    if (kind === 0) digest = exports.checkCqe(at, length, length & 1);
    else if (kind === 1) digest = exports.checkReceive(at, length, headers[length % 3], context);
    else digest = (at === middle ? exports.inspectWqe : exports.checkWqe)(at, length, context);
    for (let word = 0; word < words[findingCount] * findingWords; word++) {
      digest = (Math.imul(digest, 31) + words[firstFinding + word]) | 0;
      if (word % findingWords === 0) reached.add(words[firstFinding + word] & 0xffff);
    }
    return digest;
  }

  const heapOf = () =>
    Buffer.from(
      bytes
        .slice(exports.staticEnd())
        .fill(0, arena - exports.staticEnd(), arena - exports.staticEnd() + ARENA_BYTES)
        .fill(0, -ARENA_BYTES),
    );
  const heapBefore = heapOf();
  const random = new RandomInputs(1);
  let differing: string | undefined;
  for (let round = 0; round < INPUTS && differing === undefined; round++) {
    const input = random.next();
    const kind = random.below(16);
    const context = contexts[random.below(contexts.length)];
    // At the very end of memory, a read past the input traps. Among noise, a read before it changes the report.
    const last = bytes.length - input.length;
    bytes.set(input, last);
    bytes.set(random.noise(64), middle - 64);
    bytes.set(input, middle);
    let same = check(last, input.length, kind, context) === check(middle, input.length, kind, context);
    for (let at = 0; at < input.length; at++) same &&= bytes[last + at] === input[at];
    if (!same) differing = Buffer.from(input).toString('hex');
  }
  expect(differing).toBeUndefined();
  expect(heapOf().equals(heapBefore)).toBe(true);
  // The inputs went deep: the rest need a sequence, or a key or peer that these contexts lack.
  expect(reached.size).toBeGreaterThan(faults.length * 0.6);
});

test('the quick check gives the verdict and the segments of the full one, on ordinary WQEs with each bit flipped', () => {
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
});
