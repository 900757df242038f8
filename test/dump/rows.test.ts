// Rows of hex that are very many, abridged, mistyped or cut off.
import { createHash } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { readDump } from '../../src/dump/index.js';
import { byteRows, errorCqe, hexOf, libmlx5, PREFIXES, prefixed, read, SEND, WRITE, wordRows } from './logs.js';

const noise = (seed: number, outputLength = 128) => createHash('shake128', { outputLength }).update(`${seed}`).digest();
const packets = (from: number, count: number) =>
  Array.from({ length: count }, (_, n) => [`eth3: packet ${n}`, ...byteRows(noise(from + n))]).flat();
const inDmesg = (lines: string[]) => prefixed(lines, PREFIXES.dmesg);

describe('among thousands of rows of other hex', () => {
  const goodCqe = errorCqe({ opcode: 0, syndrome: 0, vendorSyndrome: 0 });
  const swapped = Buffer.from(WRITE).swap32();
  const dumps: [Uint8Array, string[]][] = [
    [errorCqe(), libmlx5(errorCqe())],
    [errorCqe({ qpn: 2 }), inDmesg(byteRows(errorCqe({ qpn: 2 })))],
    [errorCqe({ qpn: 3 }), inDmesg(['memory:', ...byteRows(Buffer.concat([noise(1, 64 * 37), errorCqe({ qpn: 3 })]))])],
    [WRITE, inDmesg(byteRows(WRITE))],
    [WRITE, wordRows(swapped).map((row, n) => `0x7f3a5c0010${n}0:\t${row.replace(/\w+/g, '0x$&')}`)],
    [goodCqe, ['last CQE:', ...wordRows(goodCqe)]],
    [SEND, ['the WQE', ...(hexOf(SEND).match(/.{8}/g) ?? [])]],
  ];
  const log = [...inDmesg(packets(0, 300)), ...dumps.flatMap(([, lines], n) => [...lines, ...inDmesg(packets(n, 20))])];
  const expected = dumps.map(([bytes]) => hexOf(bytes));

  test('entries are found, whether or not anything announces them', () => {
    expect(read(log).hex).toEqual(expected);
  });

  test('wherever the input is cut into pieces', async () => {
    const bytes = Buffer.from(log.join('\n'));
    const pieces = Array.from({ length: bytes.length / 211 + 1 }, (_, n) => bytes.subarray(n * 211, (n + 1) * 211));
    const found = [];
    for await (const entry of readDump(pieces)) found.push(entry.hex);
    expect(found).toEqual(expected);
  });
});

test('random bytes after a WQE do not all pass for wrecked WQEs', () => {
  expect(read(['memory:', ...byteRows(Buffer.concat([WRITE, noise(1, 6400)]))]).entries.length).toBeLessThan(10);
});

describe('a few characters do not become thousands of entries through', () => {
  const row = '00 00 00 0a 00 01 a4 02  00 00 00 08 00 00 00 00  |................|';
  test.each([
    ["hexdump's star", [`00000000  ${row}`, '*', `003ffff0  ${row}`, '00400000']],
    ["syslog's repeats", [wordRows(SEND)[0], 'last message repeated 999 times']],
    ["gdb's repeats", ['$1 = {0x2a401000a000000 <repeats 9999 times>}']],
  ])('%s', (_name, lines) => {
    expect(read(lines).entries.length).toBeGreaterThan(0);
    expect(read(lines).entries.length).toBeLessThan(100);
  });
});

test('what follows a long star is still read at its place', () => {
  const [zeros] = byteRows(new Uint8Array(16));
  const late = byteRows(WRITE).map((text) => text.replace(/^0000/, '0030'));
  expect(read([zeros, '*', ...late])).toMatchObject({ hex: [hexOf(WRITE)], problems: [] });
});

test.each([
  ['an announced dump', libmlx5(errorCqe()), 4, '00008813', '0000B8I3'],
  ['rows with offsets', byteRows(WRITE), 3, 'b1', 'bl'],
  ['bare words', wordRows(WRITE), 1, '58200000', '582O0000'],
])('one mistyped digit in %s is named', (_name, lines, index, right, wrong) => {
  const { problems } = read(lines.with(index, lines[index].replace(right, wrong)));
  expect(problems).toContainEqual(
    expect.objectContaining({ line: index + 1, message: expect.stringContaining(`in "${wrong}" is not a hex digit`) }),
  );
});

test.each([
  ["a driver's dump", ['dump wqe at 0x7f3a5c001000', ...wordRows(WRITE)]],
  ['rows with offsets', byteRows(WRITE)],
])('a WQE that is cut off in %s is judged on the bytes that are there', (_name, whole) => {
  expect(read(whole.slice(0, -1))).toMatchObject({
    entries: [{ findings: [], origin: { isCutOff: true } }],
    problems: [{ kind: 'cut-off' }],
  });
});
