import { expect, test } from 'vitest';
import { transports } from '../../src/format/opcodes.js';
import { faults } from '../../src/format/rules/index.js';
import { layoutOf, layouts } from '../../src/format/segments/index.js';
import { QueueContext } from '../../src/sandbox/queue-context.js';
import { records } from '../../src/sandbox/records/check.js';
import { sandbox, wasmBytes } from '../../src/sandbox/sandbox.js';
import { buffer, localKey, peerKey, qpn, windowKey } from '../wqe/rules/case.js';
import { RandomInputs } from '../wqe/samples.js';

const INPUTS = 1_000_000;
const ARENA_BYTES = 4096;
const BACKGROUND = 0xa5;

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

  // Each input is laid on this memory and taken off again, so a stray store anywhere is still there at the end.
  const heapOf = () => Buffer.from(bytes.slice(exports.staticEnd()));
  bytes.fill(BACKGROUND, arena, arena + ARENA_BYTES).fill(BACKGROUND, -ARENA_BYTES);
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
    const noise = random.noise(64);
    bytes.set(noise, middle - 64);
    bytes.set(input, middle);
    let same = check(last, input.length, kind, context) === check(middle, input.length, kind, context);
    for (let at = 0; at < input.length; at++)
      same &&= bytes[last + at] === input[at] && bytes[middle + at] === input[at];
    for (let at = 0; at < 64; at++) same &&= bytes[middle - 64 + at] === noise[at];
    bytes.fill(BACKGROUND, last).fill(BACKGROUND, middle - 64, middle + input.length);
    if (!same) differing = Buffer.from(input).toString('hex');
  }
  expect(differing).toBeUndefined();
  expect(heapOf().equals(heapBefore)).toBe(true);
  // The inputs went deep: the rest need a sequence, or a key or peer that these contexts lack.
  expect(reached.size).toBeGreaterThan(faults.length * 0.6);
});
