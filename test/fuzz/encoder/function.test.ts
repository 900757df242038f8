import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { makeEncoder } from '../../../examples/encoders/encoder.js';
import { toHex } from '../../../src/base/hex.js';
import { Random } from '../../../src/fuzz/cases/random.js';
import { encoderCases } from '../../../src/fuzz/encoder/cases.js';
import { faultInMeaning } from '../../../src/fuzz/encoder/diagnosis.js';
import { decodeFor, judgeAnswer } from '../../../src/fuzz/encoder/verdict.js';
import {
  type EncoderFunction,
  explainEncoderFinding,
  fuzzEncoder,
  parseEncoderFinding,
  replayEncoderFinding,
} from '../../../src/fuzz/index.js';
import { Choices } from '../../../src/fuzz/requests/choices.js';
import { type Wqe, wqe } from '../../../src/wqe/index.js';
import { scratchFolder } from '../../support/process.js';
import { expectFoundAndShrunk } from './planted.js';

const build = (op: string, options: object): Wqe => wqe[op](options);
const reference: EncoderFunction = ({ op, options }) => build(op, options);

test('the sound example builds the same bytes as wqekit', async () => {
  const { report } = await fuzzEncoder(makeEncoder(), { cases: 1000, exact: true });
  expect(report).toMatchObject({ cases: 1000, findings: 0, ok: true });
  expect(report.agreed).toBeGreaterThan(333);
});

test.each(['inline-rounding', 'empty-buffer', 'two-gib'] as const)('%s is found and shrunk', async (bug) => {
  const { findings } = await fuzzEncoder(makeEncoder(bug), { cases: 400 });
  expectFoundAndShrunk(bug, findings);
});

const halves = (piece) => {
  if (piece.inline) return [piece.inline.subarray(0, 1), piece.inline.subarray(1)].map((inline) => ({ inline }));
  const first = piece.length >>> 1;
  return [
    { ...piece, length: first },
    { ...piece, address: piece.address + BigInt(first), length: piece.length - first },
  ];
};

test.each([
  [
    'splits every piece in two',
    ({ op, options }) => build(op, { ...options, data: options.data.flatMap(halves) }),
    { op: ['send', 'write', 'read'], maxBuffers: 4, maxInline: 200 },
  ],
  ['pads to whole blocks with old bytes', (request) => `${reference(request).hex}${'a5'.repeat(48)}`, {}],
  [
    'leaves a value in the unused operand',
    (request) => reference(request).with({ 'atomic.compare': 7, 'ctrl.imm': 9 }),
    { op: 'fetchAdd' },
  ],
  [
    'never uses a compact address vector',
    ({ op, options: { route, ...rest } }) =>
      build(op, { ...rest, route: { ...route, av: { ...route.av, compact: false } } }),
    { op: 'send', transport: ['ud', 'dci'], maxDs: 60 },
  ],
  [
    'fills a field that its mask leaves out',
    (request) => reference(request).with({ 'mkey.len': 5 }),
    { op: 'localInvalidate' },
  ],
])('an encoder that %s means the same, but is not exact', async (_, encoder, selection) => {
  expect((await fuzzEncoder(encoder, { ...selection, cases: 150 })).report).toMatchObject({ agreed: 150, findings: 0 });
  const { findings } = await fuzzEncoder(encoder, { ...selection, cases: 150, exact: true });
  expect(new Set(findings.map(({ kind }) => kind))).toEqual(new Set(['bytes']));
});

test.each([
  ['dci', 'write', 'dcAv.dc_key'],
  ['ud', 'send', 'av.qkey'],
  ['xrc', 'read', 'xrc.xrc_srqn'],
  ['eth', 'tso', 'eth.mss'],
  ['rc', 'maskedFetchAdd', 'ctrl.wqe_index'],
  ['rc', 'keyList', 'mkey.len'],
  ['rc', 'bindWindow', 'klm.address'],
  ['rc', 'memcpy', 'mmo.local_key'],
  ['dci', 'send', 'ctrl.dci_stream_channel_id'],
])('on %s, a %s with the wrong %s is a finding', async (transport, op, path) => {
  const encoder = (request) => reference(request).with({ [path]: 1234 });
  const { findings } = await fuzzEncoder(encoder, { transport, op, cases: 20 });
  expect(findings).toMatchObject([{ kind: 'meaning', cause: path }]);
});

test('an encoder with several bugs gets a finding for each', async () => {
  // It writes every buffer's length as it is given, and forgets to swap the header of inline data.
  const naive = ({ options: { data, ...options } }) => {
    const pieces = data.map((piece) => ('inline' in piece ? piece : { ...piece, length: 1 }));
    const bytes = Buffer.from(wqe.send({ ...options, data: pieces }).bytes);
    if (!data[0].inline) bytes.writeUInt32BE(data[0].length, 16);
    else if (data[0].inline.length > 0) bytes.subarray(16, 20).reverse();
    return bytes;
  };
  const options = { op: 'send', transport: 'rc', minBuffers: 1, maxBuffers: 1, cases: 300 } as const;
  const { findings } = await fuzzEncoder(naive, options);
  expect(Object.fromEntries(findings.map(({ cause, slip }) => [cause, slip]))).toEqual({
    'empty buffer': expect.stringContaining('must be left out'),
    '2 GiB buffer': expect.stringContaining('is written as 0'),
    'inline header': expect.stringContaining('big-endian'),
  });
});

test('the quick test for agreement accepts no change of a byte that the full comparison refuses', () => {
  const generate = encoderCases({ maxDs: 12 });
  let accepted = 0;
  for (let number = 0; number < 1000; number++) {
    const random = new Random(3, number);
    const { request, expected } = generate(new Choices(random));
    const changed = expected.with(random.below(expected.length), 1 + random.below(255));
    if (
      Buffer.compare(changed, expected) === 0 ||
      judgeAnswer({ request, expected, isRunnable: false }, toHex(changed), false) !== 'agreed'
    )
      continue;
    expect(faultInMeaning(decodeFor(request, changed), decodeFor(request, expected))).toBeUndefined();
    accepted++;
  }
  expect(accepted).toBeGreaterThan(100);
});

test('a receive entry needs its terminator', async () => {
  const options = { op: 'receive', cases: 300 } as const;
  expect((await fuzzEncoder(reference, options)).report.agreed).toBe(300);
  const unterminated = (request) =>
    Buffer.from(reference(request))
      .toString('hex')
      .replace(/0000000000000100(0{16})(0*)$/, '$1$1$2');
  const { findings } = await fuzzEncoder(unterminated, { ...options, emptyBuffers: false });
  expect(findings.map(({ cause }) => cause)).toContain('receive-unterminated');
});

test('skipping everything is not a pass', async () => {
  expect((await fuzzEncoder(async () => 'skip', { cases: 9 })).report).toMatchObject({ skipped: 9, ok: false });
});

test('a finding is saved, shows both WQEs, and replays until the bug is mended', async () => {
  let text = '';
  const onFinding = (_, path) => {
    text = readFileSync(path, 'utf8');
  };
  await fuzzEncoder(makeEncoder('lkey-byte-order'), { out: scratchFolder(), maxFindings: 1, onFinding });
  const finding = parseEncoderFinding(text);
  expect(explainEncoderFinding(finding)).toMatch(
    /Likely slip: .*big-endian[\s\S]*\n!! +52 +data\[0\].lkey +0x1000000 +1\n/,
  );
  expect(await replayEncoderFinding(finding, makeEncoder('lkey-byte-order'))).toMatchObject({ outcome: 'reproduced' });
  expect(await replayEncoderFinding(finding, makeEncoder('ds-in-blocks'))).toMatchObject({ outcome: 'changed' });
  expect(await replayEncoderFinding(finding, makeEncoder())).toEqual({ outcome: 'agreed' });
  expect(() => parseEncoderFinding({ ...finding, request: { op: 'send' } })).toThrow(
    /request is wrong: qpn is missing/,
  );
  expect(() => parseEncoderFinding({ ...finding, version: 2 })).toThrow(/is version 2/);
});
