import { describe, expect, test } from 'vitest';
import {
  byteRows,
  bytesOf,
  errorCqe,
  FAILED,
  hexOf,
  NOISE,
  PREFIXES,
  prefixed,
  read,
  SEND,
  WRITE,
  wordRows,
} from './logs.js';

const CQE = errorCqe();
const groups = (bytes: Uint8Array, size: number) => hexOf(bytes).match(new RegExp(`.{${size * 2}}`, 'g')) ?? [];
const swapped = (bytes: Uint8Array) => Buffer.from(bytes).swap32();
const inLines = (items: string[], perLine: number, joint: string) =>
  Array.from({ length: Math.ceil(items.length / perLine) }, (_, n) =>
    items.slice(n * perLine, (n + 1) * perLine).join(joint),
  );
const padded = (bytes: Uint8Array, filler = 0) => Buffer.alloc(64, filler).fill(bytes, 0, bytes.length);

const SHAPES: Record<string, (bytes: Uint8Array) => string[]> = {
  'one number': (bytes) => [hexOf(bytes)],
  'one number with 0x, in capitals': (bytes) => [`0X${hexOf(bytes).toUpperCase()}`],
  'one number, in quotes': (bytes) => [`'${hexOf(bytes)}'`],
  'one number, folded': (bytes) => inLines(groups(bytes, 1), 30, ''),
  'bytes on one line': (bytes) => [groups(bytes, 1).join(' ')],
  'bytes in eights': (bytes) => inLines(groups(bytes, 1), 8, ' '),
  'bytes with colons': (bytes) => [groups(bytes, 1).join(':')],
  'bytes with commas': (bytes) => [groups(bytes, 1).join(',')],
  'bytes, one to a line': (bytes) => groups(bytes, 1),
  'half words': (bytes) => inLines(groups(bytes, 2), 8, ' '),
  words: wordRows,
  'words in eights': (bytes) => inLines(groups(bytes, 4), 8, ' '),
  'words, one to a line': (bytes) => groups(bytes, 4).map((word) => `0x${word}`),
  'words with remarks': (bytes) => wordRows(bytes).map((row) => `${row}  # a segment`),
  'words and a long address': (bytes) => wordRows(bytes).map((row) => row.replace(/ (\w{8})$/, '$1')),
  'double words': (bytes) => inLines(groups(bytes, 8), 2, ' '),
  'rows with offsets': byteRows,
  'rows with short offsets': (bytes) => wordRows(bytes).map((row, n) => `0x${n}0: ${row}`),
  "Wireshark's rows": (bytes) => byteRows(bytes).map((row) => `${row.slice(4).replace(':', ' ')}   ................`),
  'a string': (bytes) => [
    `wqe = b"${groups(bytes, 1)
      .map((byte) => `\\x${byte}`)
      .join('')}"`,
  ],
  "Python's bytes": (bytes) => {
    const spelled = (byte: number) =>
      byte === 10
        ? '\\n'
        : byte === 92
          ? '\\\\'
          : byte >= 32 && byte < 127
            ? String.fromCharCode(byte)
            : `\\x${hexOf(Uint8Array.of(byte))}`;
    return [`b'${Array.from(bytes, spelled).join('')}'`];
  },
  'a byte array': (bytes) => [
    'static const uint8_t bytes[64] = {',
    ...inLines(
      groups(bytes, 1).map((byte) => `0x${byte},`),
      12,
      ' ',
    ),
    '};',
  ],
  'a byte array without leading zeros': (bytes) => [
    `$1 = {${Array.from(bytes, (byte) => `0x${byte.toString(16)}`).join(', ')}}`,
  ],
  'a word array with comments': (bytes) => [
    'uint32_t w[] = {',
    ...inLines(
      groups(bytes, 4).map((word) => `0x${word}u,`),
      4,
      ' ',
    ).map((row) => `\t${row} /* seg, 0x10 */`),
    '};',
  ],
  'a word array in host order': (bytes) => [
    `uint32_t w[] = { ${groups(swapped(bytes), 4)
      .map((word) => `0x${word}`)
      .join(', ')} };`,
  ],
  'an array with htobe32': (bytes) => [
    '__be32 w[] = {',
    ...groups(bytes, 4).map((word) => `  htobe32(0x${word.replace(/^0+(?=.)/, '')}),`),
    '};',
  ],
};

describe.each(Object.entries(SHAPES))('%s', (_name, print) => {
  test.each([
    ['wqe', WRITE],
    ['wqe', SEND],
    ['cqe', CQE],
  ])('gives its %s, however it is saved', (kind, bytes) => {
    const lines = print(bytes);
    for (const log of [
      lines,
      ['The failing one:', '', ...lines],
      lines.flatMap((line) => [`  ${line}  `, '']),
      ['```', ...lines, '```'],
    ]) {
      expect(read(log)).toMatchObject({ entries: [{ kind, hex: hexOf(bytes) }], problems: [] });
    }
  });

  test('gives several', () => {
    expect(read([...print(WRITE), '', ...print(SEND), '', ...print(CQE)]).hex).toEqual([WRITE, SEND, CQE].map(hexOf));
  });
});

describe('WQEs back to back', () => {
  test('are cut by their ds', () => {
    expect(read(wordRows(Buffer.concat([SEND, WRITE, SEND]))).hex).toEqual([SEND, WRITE, SEND].map(hexOf));
  });

  test('in a ring keep their padding, and unused blocks are passed over', () => {
    const ring = [padded(SEND, 0x55), WRITE, new Uint8Array(128), padded(SEND)];
    const { entries, hex } = read(byteRows(Buffer.concat(ring)));
    expect(hex).toEqual([ring[0], ring[1], ring[3]].map(hexOf));
    expect(entries.map(({ origin, findings }) => [origin.line, findings])).toEqual([
      [1, []],
      [5, []],
      [17, []],
    ]);
  });

  test('a line each stay apart, whatever their ds claims', () => {
    const lines = [0, 1, 3, 4, 63, 2].map((ds) => hexOf(Uint8Array.from(SEND).fill(ds, 7, 8)));
    const wrecked = ['ff'.repeat(48), '00'.repeat(64), hexOf(swapped(WRITE))];
    expect(read([...lines, ...wrecked, ...lines]).hex).toEqual([...lines, ...wrecked, ...lines]);
  });

  test('are not lost where a long input is cut into blocks', () => {
    const { hex } = read(
      Array(1500)
        .fill([...wordRows(WRITE), ...wordRows(SEND)])
        .flat(),
    );
    expect(hex).toEqual(Array(1500).fill([WRITE, SEND].map(hexOf)).flat());
  });
});

test('a WQE that holds less than it claims is a finding, not an exception', () => {
  const [entry] = read('0000000a 0001a403 00000008 00000000\n   00000200 00001234 00007f00 12340000').entries;
  expect(entry).toMatchObject({ kind: 'wqe', ds: 3, transportGuessed: true, findings: [{ severity: 'error' }] });
});

test('words that the program forgot to swap are shown as they are in memory', () => {
  const gdb = wordRows(SEND).map((row, n) => `0x7f3a5c0010${n}0:\t0x${row.replaceAll(' ', '\t0x')}`);
  expect(read(gdb).hex).toEqual([hexOf(swapped(SEND))]);
  expect(read(wordRows(swapped(SEND))).hex).toEqual([hexOf(swapped(SEND))]);
});

test('the last row of an error CQE is enough', () => {
  expect(read(wordRows(CQE)[3])).toMatchObject({ entries: [FAILED], hex: [undefined] });
});

test('a 128-byte CQE is one entry', () => {
  const large = Buffer.concat([Buffer.alloc(64), CQE]);
  for (const log of [hexOf(large), wordRows(large)]) expect(read(log).entries).toMatchObject([FAILED]);
});

describe('in a log', () => {
  const broken = Uint8Array.from(SEND).fill(0, 7, 8);
  const logged = (bytes: Uint8Array, label = '') => [
    ...NOISE,
    ...prefixed(wordRows(bytes), (n) => PREFIXES.journal(n) + label),
    ...NOISE,
  ];

  test('a sound WQE needs no header', () => expect(read(logged(WRITE)).hex).toEqual([hexOf(WRITE)]));

  test('a broken one needs to be called a WQE, by the log or by the user', () => {
    expect(read(logged(broken))).toMatchObject({
      hex: [],
      problems: [{ kind: 'unrecognised', line: NOISE.length + 1 }],
    });
    expect(read(logged(broken, 'bad wqe: ')).hex).toEqual([hexOf(broken)]);
    expect(read(logged(broken), { as: 'wqe' }).hex).toEqual([hexOf(broken)]);
  });
});

test.each([
  ['0000000a 0001a40 00000008 00000000', '"0001a40" has an odd number of hex digits'],
  ['0000000a 0001a4O2 00000008 00000000', '"O" in "0001a4O2" is not a hex digit'],
  [`${hexOf(SEND)}0`, 'has an odd number of hex digits'],
])('the slip in %s is named', (row, message) => {
  expect(read([hexOf(WRITE), row])).toMatchObject({
    hex: [hexOf(WRITE)],
    problems: [{ kind: 'malformed', line: 2, message: expect.stringContaining(message) }],
  });
});

test("a program's own printing is read: a word to a line, or a name before each segment", () => {
  const words = groups(SEND, 4).map((word, index) => `wqe[${index}] = 0x${word}`);
  const named = wordRows(SEND).map((row, index) => `${['ctrl', 'data'][index]}: ${row}`);
  for (const lines of [words, named]) expect(read([...NOISE, ...lines, ...NOISE]).hex).toEqual([hexOf(SEND)]);
});

test('bad hex is noise, not a fault, in a log', () => {
  const { entries, problems } = read([
    '00 11 22 33 44 55 66 77 8',
    ...NOISE,
    ' Failed status 12: wr_id 0 syndrom 0x81',
  ]);
  expect({ entries, problems }).toMatchObject({ entries: [{ syndrome: 0x15 }], problems: [{ kind: 'unrecognised' }] });
});

test('a star without offsets is not guessed at', () => {
  const [zeros, , , last] = wordRows(CQE);
  expect(read([zeros, '*', last])).toMatchObject({ hex: [undefined], problems: [{ kind: 'malformed', line: 2 }] });
});

test('a missing row is reported by line', () => {
  const rows = byteRows(WRITE).toSpliced(2, 1);
  expect(read(rows)).toMatchObject({ hex: [hexOf(WRITE.subarray(0, 32))], problems: [{ kind: 'cut-off', line: 3 }] });
});

test('receive entries are read when the user says so', () => {
  const entry = bytesOf('00001000 0004b107 00007f3a 5c400000 00000000 00000100 00000000 00000000');
  expect(read([hexOf(entry), hexOf(entry)], { as: 'receive' }).entries).toMatchObject([
    { kind: 'receive' },
    { kind: 'receive' },
  ]);
});

describe('JSON', () => {
  const rows = [{ name: 'a {', hex: hexOf(WRITE), transport: 'uc' }, { hex: hexOf(SEND).toUpperCase() }];
  const lines = rows.map((row) => JSON.stringify(row));

  test.each([
    ['a line each', lines],
    ['under a title, with blank lines', ['My WQEs', '', lines[0], '', lines[1]]],
    ['an array', [JSON.stringify(rows)]],
    ['an indented array', [JSON.stringify(rows, null, 2)]],
    ['indented objects', rows.map((row) => JSON.stringify(row, null, '\t'))],
    ['in capitals', lines.map((line) => line.toUpperCase())],
  ])('as %s', (_name, log) => {
    expect(read(log).entries).toMatchObject([
      { hex: hexOf(WRITE), transport: 'uc' },
      { hex: hexOf(SEND), transportGuessed: true },
    ]);
  });

  test("that decode printed gives the same entries, a report's too", () => {
    const { entries } = read([hexOf(SEND), hexOf(CQE), ' Failed status 12: wr_id 0 syndrom 0x81']);
    const withoutOrigin = (list: typeof entries) => list.map(({ origin: _origin, ...entry }) => entry);
    expect(withoutOrigin(read(entries.map((entry) => JSON.stringify(entry))).entries)).toEqual(withoutOrigin(entries));
  });

  test.each([
    ['{"hex": "0g"}', /^line 2: hex holds "g"/],
    ['{"hex": 12}', /^line 2: hex must be a string/],
    ['{"op": "send"}', /^line 2: the object has no "hex"/],
    [`{"hex": "${hexOf(SEND)}", "transport": "tcp"}`, /^line 2: transport/],
    ['{"hex": "00"', /^line 2: this is not valid JSON/],
    ['{hex: "00"}', /^line 2: this is not valid JSON/],
  ])('%s is refused by line', (row, message) => expect(() => read([lines[0], row, lines[1]])).toThrow(message));
});
