import fc from 'fast-check';
import { expect, test } from 'vitest';
import { cqe, mutatedWqe, receiveRequest, validWqe, wqeRequest, wqeSequence } from '../../src/fuzz/arbitraries.js';
import { openDevice } from '../../src/index.js';
import {
  decodeCqe,
  decodeReceive,
  decodeWqe,
  encodeEntry,
  validate,
  validateSequence,
  wqe,
} from '../../src/wqe/index.js';
import { mustRun } from '../support/process.js';

const seeded = { seed: 7, numRuns: 400 };

test('valid WQEs have no error, and cover every transport and opcode', () => {
  const samples = fc.sample(validWqe(), seeded);
  expect(samples.filter((sample) => !validate(sample).ok)).toEqual([]);
  expect(new Set(samples.map(({ transport }) => transport)).size).toBe(7);
  expect(new Set(samples.map(({ opcode }) => opcode)).size).toBe(15);
});

test("a slip in a user's encoder is found, and shrunk to its edge", () => {
  // It rounds the payload up before adding the 4-byte header.
  const ds = (length: number) => 1 + Math.ceil(length / 16);
  const oneInline = wqeRequest({ op: 'send', transport: 'rc' }).filter(
    ({ options }) => options.data.length === 1 && 'inline' in options.data[0],
  );
  const { counterexample } = fc.check(
    fc.property(oneInline, ({ options, wqe }) => wqe.ds === ds(options.data[0].inline.length)),
    seeded,
  );
  expect(counterexample?.[0].options.qpn).toBe(0);
  expect([13, 14, 15, 0]).toContain(counterexample?.[0].options.data[0].inline.length % 16);
});

test('mutated WQEs are often unsound, follow the seed, and survive decoding', () => {
  const samples = fc.sample(mutatedWqe(), seeded);
  expect(samples.filter((sample) => !validate(sample).ok).length).toBeGreaterThan(samples.length / 8);
  expect(fc.sample(mutatedWqe(), seeded).map(({ hex }) => hex)).toEqual(samples.map(({ hex }) => hex));
  for (const sample of samples) expect(encodeEntry(decodeWqe(sample))).toEqual(sample.bytes);
});

test('constraints that nothing meets are refused', () => {
  expect(() => wqeRequest({ op: 'read', transport: 'ud' })).toThrow(/op must be one of send, nop here/);
  expect(() => validWqe({ transport: 'tcp' as 'rc' })).toThrow(/transport must be one of/);
  expect(() => validWqe({ transport: [] })).toThrow(/empty/);
  expect(() => mutatedWqe({ maxMutations: 0 })).toThrow(RangeError);
});

test('writes reach the edges', () => {
  const writes = fc.sample(wqeRequest({ op: 'write', transport: 'rc' }), { seed: 7, numRuns: 3000 });
  const pieces = writes.flatMap(({ options }) => options.data);
  const inlineLengths = pieces.flatMap(({ inline }) => inline?.length ?? []);
  expect(pieces.map(({ length }) => length)).toEqual(expect.arrayContaining([0, 1, 2 ** 31 - 1, 2 ** 31]));
  expect(inlineLengths).toEqual(expect.arrayContaining([0, 12, 13, 15, 16, 17, 28, 29, 1008 - 32 - 4]));
  expect(writes.map(({ wqe }) => wqe.ds)).toContain(63);
  expect(writes.map(({ options }) => options.index)).toEqual(expect.arrayContaining([0, 0xffff]));
  expect(pieces.some(({ address }) => address >= 2n ** 63n)).toBe(true);
  expect(writes.filter(({ wqe }) => !validate(wqe).ok)).toEqual([]);
});

test('a read has an empty buffer only when that is asked for', () => {
  const hasEmpty = (emptyBuffers?: boolean) =>
    fc
      .sample(wqeRequest({ op: 'read', emptyBuffers }), seeded)
      .some(({ options }) => options.data.some(({ length }) => length === 0));
  expect([hasEmpty(), hasEmpty(true)]).toEqual([false, true]);
});

test('limits narrow them to what an encoder supports, also while they shrink', () => {
  const plain = {
    op: ['send', 'write'],
    minBuffers: 1,
    maxBuffers: 1,
    inline: 'none',
    emptyBuffers: false,
    maxLength: 4096,
    flags: ['signaled'],
  } as const;
  const seen = fc.sample(wqeRequest(plain), seeded);
  fc.check(
    fc.property(wqeRequest(plain), (request) => seen.push(request) === 0),
    seeded,
  );
  for (const { options } of seen) {
    expect(options.data.map(({ length }) => length >= 1 && length <= 4096)).toEqual([true]);
    expect([options.fence, options.solicited ?? false, options.imm, options.invalidateRkey]).toEqual([
      'none',
      false,
      undefined,
      undefined,
    ]);
  }
  expect(Math.max(...fc.sample(validWqe({ maxDs: 4 }), seeded).map(({ ds }) => ds))).toBe(4);
  const alone = fc
    .sample(wqeRequest({ op: 'send', inline: 'alone', maxInline: 60 }), seeded)
    .map(({ options }) => options.data);
  const inlined = alone.filter((data) => data.some(({ inline }) => inline));
  expect(new Set(inlined.map(({ length }) => length))).toEqual(new Set([1]));
  expect(Math.max(...inlined.map(([{ inline }]) => inline.length))).toBe(60);
});

test.each(['rc', 'uc', 'ud', 'xrc', 'dci'] as const)(
  'bound to an endpoint on %s, all can be posted',
  async (transport) => {
    using device = openDevice();
    using pair = device.loopback({ transport, maxSge: 4, maxInline: 100 });
    const { client, server } = pair;
    let moved = 0;
    for (const { op, options, wqe } of fc.sample(wqeRequest({ endpoint: client }), { seed: 7, numRuns: 60 })) {
      const isReceived = op === 'send' || 'imm' in options;
      if (isReceived) server.postRecv();
      client.qp.postRaw(wqe);
      expect(await client.cq.next()).toMatchObject({ status: 'success' });
      if (isReceived) moved += (await server.cq.next()).byteLength;
    }
    expect(moved).toBeGreaterThan(1000);
  },
);

test('a sequence is sound for one ring, and often crosses the wrap', () => {
  const sequences = fc.sample(wqeSequence(), { seed: 7, numRuns: 100 });
  for (const requests of sequences) {
    const [{ transport, options }] = requests;
    const context = { transport, qpn: options.qpn, ring: { producer: options.index } };
    const findings = validateSequence(
      requests.map(({ wqe }) => wqe),
      context,
    ).flatMap(({ findings }) => findings);
    expect(findings.filter(({ severity, rule }) => severity === 'error' || rule === 'index-mismatch')).toEqual([]);
    expect(requests.at(-1)?.wqe.signaled).toBe(true);
  }
  expect(
    sequences.filter((requests) => requests.at(-1).options.index < requests[0].options.index).length,
  ).toBeGreaterThan(10);
});

test('receives and CQEs decode to what they say', () => {
  for (const { options, bytes } of fc.sample(receiveRequest(), { seed: 7, numRuns: 100 })) {
    expect(wqe.receive(options)).toEqual(bytes);
    const { segments } = decodeReceive(bytes, { srq: options.next !== undefined });
    expect(segments.filter(({ type }) => type === 'data')).toHaveLength(
      options.data.filter(({ length }) => length > 0).length,
    );
  }
  const samples = fc.sample(cqe(), { seed: 7, numRuns: 100 });
  for (const { bytes, opcode, owner, qpn, wqeCounter, syndrome, byteCount = 0, imm = 0 } of samples) {
    // The offsets are those of struct mlx5_cqe64 and struct mlx5_err_cqe.
    const view = new DataView(bytes.buffer);
    const read = [bytes[63], view.getUint32(56) & 0xffffff, view.getUint16(60), view.getUint32(44), view.getUint32(36)];
    expect(read).toEqual([(opcode << 4) | owner, qpn, wqeCounter, byteCount, imm]);
    expect(decodeCqe(bytes).syndrome).toBe(syndrome);
  }
  expect(new Set(samples.map(({ opcode }) => opcode)).size).toBe(7);
});

test('a counterexample prints as fields and hex', () => {
  const printed = /ds +1\n[\s\S]*hex: 0000000a00000001/;
  expect(() =>
    fc.assert(
      fc.property(validWqe(), () => false),
      seeded,
    ),
  ).toThrow(printed);
  expect(() =>
    fc.assert(
      fc.property(wqeRequest(), () => false),
      seeded,
    ),
  ).toThrow(/\{"op":"send","qpn":0,[\s\S]*hex: /);
});

test('they load nothing native', async () => {
  const program = `import fc from 'fast-check'; import { mutatedWqe } from 'wqekit/arbitraries'; console.log(fc.sample(mutatedWqe(), 5).length)`;
  const { stdout } = await mustRun([process.execPath, '--no-addons', '--input-type=module', '-e', program]);
  expect(stdout).toBe('5\n');
});
