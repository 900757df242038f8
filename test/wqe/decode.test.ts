import { describe, expect, test } from 'vitest';
import { fromHex, toHex } from '../../src/base/hex.js';
import { transports } from '../../src/format/opcodes.js';
import { layouts } from '../../src/format/segments/index.js';
import {
  decodeCqe,
  decodeReceive,
  decodeWqe,
  type Entry,
  encodeEntry,
  listFields,
  renderEntry,
  setField,
  toCArray,
  wqe,
} from '../../src/wqe/index.js';
import { buffer, qpn, send, write } from './rules/case.js';
import { RandomInputs, samples, vectors } from './samples.js';

const asSaved = (entry: Entry) => JSON.parse(JSON.stringify({ ...entry, hex: undefined }));

test('an entry has the documented shape', () => {
  expect(decodeWqe(write.bytes, { transport: 'rc' })).toEqual({
    kind: 'wqe',
    opcode: 8,
    opmod: 0,
    index: 0,
    qpn: 0x1a4,
    ds: 3,
    fmCeSe: 8,
    transport: 'rc',
    hex: write.hex,
    segments: [
      { type: 'ctrl', signature: 0, streamId: 0, imm: 0 },
      { type: 'raddr', address: '0x7f5500000000', rkey: 0x5678 },
      { type: 'data', byteCount: 64, lkey: 0x1234, address: '0x7f0012340000' },
    ],
    findings: [],
  });
});

function* randomEntries(count: number): Generator<Entry> {
  const random = new RandomInputs(2);
  for (let round = 0; round < count; round++) {
    const kind = random.below(10);
    const bytes = kind === 0 ? random.noise(64 << random.below(2)) : random.next();
    if (kind <= 1) yield decodeCqe(bytes);
    else if (kind === 2) yield decodeReceive(bytes, { srq: round % 3 === 0, signatures: round % 3 === 1 });
    else yield decodeWqe(bytes, { transport: transports[random.below(transports.length + 1)] });
  }
}

test('any bytes survive decoding and encoding, and each of their bits is in exactly one field', () => {
  const seen = new Set<string>();
  for (const [round, entry] of [...samples.map((sample) => decodeWqe(sample)), ...randomEntries(2500)].entries()) {
    if (toHex(encodeEntry(asSaved(entry))) !== entry.hex) expect.fail(`not rebuilt: ${JSON.stringify(entry)}`);
    const fields = listFields(entry);
    const end = fields.reduce((next, { bitOffset, width }) => (bitOffset === next ? next + width : Number.NaN), 0);
    if (end !== 4 * entry.hex.length) expect.fail(`bits are left out: ${JSON.stringify(entry)}`);
    if (round % 8 === 0) expect(renderEntry(entry)).not.toMatch(/undefined(?![-:])|NaN/);
    for (const { segment } of fields) seen.add(segment);
  }
  // These two need an exact value, and have their own tests below.
  const rare = ['terminator', 'bsf'];
  expect(layouts.map(({ type }) => type).filter((type) => !seen.has(type) && !rare.includes(type))).toEqual([]);
});

test("libmlx5's vectors have no error, and their transport is guessed", () => {
  let guessedRight = 0;
  for (const { name, hex, transport } of vectors) {
    const entry = decodeWqe(fromHex(hex), { transport });
    expect(
      entry.findings.filter(({ severity }) => severity === 'error'),
      name,
    ).toEqual([]);
    const guess = decodeWqe(fromHex(hex));
    expect(guess.transportGuessed).toBe(true);
    // RC and UC look alike, as does every transport for a UMR or a copy.
    if (JSON.stringify(guess.segments) === JSON.stringify(entry.segments)) guessedRight++;
  }
  expect(guessedRight / vectors.length).toBeGreaterThan(0.9);
});

describe('encoding an entry', () => {
  test('follows an edited field, not the hex', () => {
    const entry = decodeWqe(send);
    Object.assign(entry.segments[1], { lkey: 0xaabbccdd });
    expect(encodeEntry({ ...entry, qpn: 7 })).toEqual(
      fromHex('0000000a 00000702 00000008 00000000 00000040 aabbccdd 00007f00 12340000'),
    );
  });

  test('derives ds and inline lengths that are left out', () => {
    const bytes = encodeEntry({
      kind: 'wqe',
      opcode: 10,
      qpn: '0x1a4',
      segments: [{ type: 'inline', data: 'C0FFEE' }],
    });
    expect(bytes).toEqual(wqe.send({ qpn, inline: fromHex('c0ffee') }).bytes);
  });

  test.each([
    [{ segments: [{ type: 'data', lkey: 2 ** 32 }] }, /segments\[0\].lkey must be a whole number from 0 to 0xffffffff/],
    [{ segments: [{ type: 'data', key: 1 }] }, /segments\[0\].key is not a field of data, which has .*lkey/],
    [{ segments: [{ type: 'pointer' }] }, /segments\[0\].type must be one of ctrl, data/],
    [{ segments: [{ type: 'inline', data: 'abc' }] }, /segments\[0\].data has an odd number/],
    [{ qpn: 1, segments: [{ type: 'ctrl', qpn: 2 }] }, /qpn is given at the top of the entry and again/],
    [{ opcode: undefined, hex: '00' }, /hex is never read/],
  ])('refuses %j', (fields, message) => {
    expect(() => encodeEntry({ kind: 'wqe', opcode: 10, ...fields })).toThrow(message);
  });
});

describe('CQEs', () => {
  const tail = (opOwn: string) => `00000005 00000000 00000000 00000003 00000000 00000000 0a0001a4 0009 00 ${opOwn}`;
  const types = (entry: Entry) =>
    entry.segments.map((segment) =>
      segment.type === 'opaque' ? `${segment.name}:${segment.data.length / 2}` : segment.type,
    );

  test('an error CQE gives its three syndromes', () => {
    // Bytes 52 to 63 of a CQE from a real card (linux-rdma list, June 2017).
    const entry = decodeCqe(fromHex(`${'00'.repeat(52)} 93005204 0a0001bd 45c8e0d2`));
    expect(entry).toMatchObject({
      opcode: 13,
      qpn: 0x1bd,
      wqeCounter: 0x45c8,
      wqeOpcode: 10,
      syndrome: 4,
      vendorSyndrome: 0x52,
      hardwareSyndrome: 0x93,
    });
    expect(entry.findings[0].message).toContain('local protection error');
  });

  test('a successful one has a timestamp there instead', () => {
    const entry = decodeCqe(fromHex(`${'00'.repeat(32)} ${tail('00')}`));
    expect(entry).toMatchObject({
      opcode: 0,
      qpn,
      wqeCounter: 9,
      segments: [{ type: 'packet' }, { type: 'cqe', byteCount: 3, timestamp: '0x0' }],
      findings: [],
    });
    expect(entry).not.toHaveProperty('syndrome');
  });

  test('scattered data and 128-byte entries are told apart', () => {
    expect(types(decodeCqe(fromHex(`${'ab'.repeat(32)} ${tail('24')}`)))).toEqual(['payload:32', 'cqe']);
    expect(types(decodeCqe(fromHex(`${'ab'.repeat(96)} ${tail('28')}`)))).toEqual(['payload:64', 'packet', 'cqe']);
    expect(types(decodeCqe(fromHex(`${'00'.repeat(96)} ${tail('20')}`)))).toEqual(['padding:64', 'packet', 'cqe']);
  });
});

test('a short SRQ entry is a link, its pointers, the terminator and what is left', () => {
  const bytes = wqe.receive({ data: [buffer], next: 5, stride: 64 });
  const entry = decodeReceive(bytes, { srq: true });
  expect(entry).toMatchObject({
    segments: [{ type: 'srqNext', next: 5 }, { type: 'data' }, { type: 'terminator', lkey: 0x100 }, { name: 'unused' }],
    findings: [],
  });
  expect(encodeEntry(asSaved(entry))).toEqual(bytes);
});

test('a BSF after a list stays opaque', () => {
  const list = wqe
    .keyList({ qpn, key: 0x100, access: [], entries: [buffer] })
    .with({ 'umr.bsf_octowords': 4, 'ctrl.ds': 16 });
  const entry = decodeWqe(Uint8Array.of(...list.bytes, ...new Uint8Array(64).fill(1)));
  expect(entry.segments.at(-1)).toEqual({ type: 'opaque', name: 'bsf', data: '01'.repeat(64) });
  expect(entry.findings).toEqual([]);
});

test('setField changes one listed field, and nothing else', () => {
  const bytes = send.bytes.slice();
  const [fence] = listFields(decodeWqe(send)).filter(({ path }) => path === 'ctrl.fm');
  setField(bytes, fence, 7);
  expect(toHex(bytes)).toBe(send.hex.replace('00000008', '000000e8'));
  expect(() => setField(bytes, fence, 8)).toThrow(/ctrl.fm must be/);
});

test('the rendering shows each field beside its bytes, and marks the guilty ones', () => {
  const entry = decodeWqe(send.with({ 'data.byte_count': 0 }), { qpn: 5 });
  expect(renderEntry(entry)).toMatchInlineSnapshot(`
    "WQE SEND on rc, QP 0x1a4, index 0, 32 bytes
      ctrl  Control segment
          0  00                       opmod                  0
          1  00 00                    wqe_index              0
          3  0a                       opcode                 0xa (SEND)
    !!    4  00 01 a4                 qpn                    0x1a4
          7  02 ..000010              ds                     2
          8  00                       signature              0
          9  00 00                    dci_stream_channel_id  0
         11  08 000.....              fm                     0 (none)
         11  08 ....10..              ce                     2 (always)
         11  08 ......0.              se                     0
         12  00 00 00 00              imm                    0
      data[0]  Data pointer
     !   16  00 00 00 00              byte_count             0 (2 GiB)
         20  00 00 12 34              lkey                   0x1234
         24  00 00 7f 00 12 34 00 00  addr                   0x7f0012340000
    error qpn-mismatch at byte 4 (ctrl.qpn): the WQE names QP 0x1a4 but the queue is 0x5: set qpn to 0x5
    warning zero-byte-count at byte 16 (data[0].byte_count): byte_count 0 means 2 GiB: leave the segment out if it should be empty"
  `);
  expect(renderEntry(entry, { color: true })).toContain('\x1b[31m!!    4  00 01 a4');
});

test('a C array has a segment on each line', () => {
  expect(toCArray(wqe.nop({ qpn }).bytes, 'nop')).toBe(
    'static const unsigned char nop[16] = {\n\t0x00, 0x00, 0x00, 0x00, 0x00, 0x01, 0xa4, 0x01, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00,\n};',
  );
  expect(() => toCArray(send.bytes, 'x; evil')).toThrow(/not a C identifier/);
});
