import { randomBytes } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { InputError, parseDump, readDump } from '../../src/dump/index.js';
import { errorCqe, hexOf, libmlx5, NOISE, read, SEND, WRITE, wordRows } from './logs.js';

async function collect(chunks: Parameters<typeof readDump>[0], entries: unknown[] = []) {
  for await (const entry of readDump(chunks)) entries.push(entry);
  return entries;
}

const SAVED: Record<string, (text: string) => Uint8Array> = {
  'with a byte order mark': (text) => Buffer.from(`\ufeff${text}`),
  'with CRLF': (text) => Buffer.from(text.replaceAll('\n', '\r\n')),
  'with CRLF twice converted': (text) => Buffer.from(text.replaceAll('\n', '\r\r\n')),
  'with CR': (text) => Buffer.from(text.replaceAll('\n', '\r')),
  'without a last line end': (text) => Buffer.from(text.trimEnd()),
  'by PowerShell': (text) => Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`, 'utf16le'),
  'as UTF-16BE': (text) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16(),
  'as UTF-16 without a mark': (text) => Buffer.from(text, 'utf16le'),
  'as Latin-1 with hard spaces': (text) => Buffer.from(text.replace(/(?<=\d) (?=\d)/g, '\u00a0'), 'latin1'),
  'after the hole that log rotation leaves': (text) => Buffer.concat([Buffer.alloc(100_000), Buffer.from(text)]),
  gzipped: (text) => gzipSync(text),
  'gzipped in two parts': (text) => Buffer.concat([gzipSync(text.slice(0, 40)), gzipSync(text.slice(40))]),
  'as gzipped UTF-16': (text) => gzipSync(Buffer.from(`\ufeff${text}`, 'utf16le')),
};

describe.each([
  ['a log', [...NOISE, ...libmlx5(errorCqe())]],
  ['hex', wordRows(WRITE)],
  ['JSON', [JSON.stringify({ hex: hexOf(WRITE), transport: 'rc' })]],
])('%s reads the same', (_name, lines) => {
  const text = `${lines.join('\n')}\n`;
  test.each(Object.entries(SAVED))('%s', async (_how, save) => {
    const expected = parseDump(text);
    expect(expected).toHaveLength(1);
    expect(await collect([save(text)])).toEqual(expected);
  });
});

test('lines are counted through text that is passed over', async () => {
  const filler = `${NOISE.join('\n')}\n`.repeat(2000);
  const dump = `${libmlx5(errorCqe()).join('\n')}\n`;
  const lines = NOISE.length * 2000;
  expect(await collect([Buffer.from(filler + dump + filler + dump)])).toMatchObject([
    { origin: { line: lines + 1 } },
    { origin: { line: 2 * lines + 6 } },
  ]);
});

test('entries arrive before the input ends', async () => {
  let chunksRead = 0;
  function* endless() {
    for (; ; chunksRead++) yield Buffer.from(`${[...libmlx5(errorCqe()), ...Array(500).fill('idle')].join('\n')}\n`);
  }
  for await (const _entry of readDump(endless())) break;
  expect(chunksRead).toBeLessThan(3);
});

test('a gzip file that is cut off gives what it holds, and then an error', async () => {
  const whole = gzipSync(
    [...libmlx5(errorCqe()), ...Array.from({ length: 20_000 }, (_, n) => `step ${n * n}`)].join('\n'),
  );
  const entries: unknown[] = [];
  await expect(collect([whole.subarray(0, -100)], entries)).rejects.toThrow('gzip data is damaged or cut off');
  expect(entries).toHaveLength(1);
});

describe('input without an end is refused early', () => {
  test.each([
    ['one line of text', Buffer.alloc(65_536, 'x'), /line 1 is longer than 4 MiB/, 70],
    ['one line of hex', Buffer.alloc(65_536, '00 '), /line 1 is longer than 4 MiB/, 70],
    ['zeros', Buffer.alloc(65_536), /binary and over 16 MiB/, 260],
    ['other bytes', Buffer.from(Uint8Array.from({ length: 65_536 }, (_, n) => (n * 167) >> 1)), /binary, not a log/, 1],
  ])('%s', async (_name, chunk, message, maxChunks) => {
    let chunksRead = 0;
    function* endless() {
      for (; ; chunksRead++) yield chunk;
    }
    await expect(collect(endless())).rejects.toThrow(message);
    expect(chunksRead).toBeLessThanOrEqual(maxChunks);
  });
});

// A pattern that backtracks over such a line would take minutes.
test.each([' ', '>', '0000: ', '<a', '{"a":', 'a.', '\x1b]', '0x1,'])(
  'a line of a million %j is passed over',
  (unit) => {
    expect(
      read([`cqe ${unit.repeat(1e6 / unit.length)}x`, `${unit.repeat(1e6 / unit.length)}x`, ...libmlx5(errorCqe())])
        .hex,
    ).toEqual([hexOf(errorCqe())]);
  },
);

describe('binary input', () => {
  test.each([
    ['\x7fELF\x02\x01\x01', 'a program or a core file'],
    ['\xfd7zXZ', 'xz -dc'],
    ['PK\x03\x04', 'zip archive'],
    ['LPKSHHRH', 'journalctl'],
  ])('that starts like %j is named', (magic, advice) => {
    const file = Buffer.concat([Buffer.from(magic, 'latin1'), Buffer.alloc(8), randomBytes(5000)]);
    expect(() => parseDump(file)).toThrow(advice);
    expect(() => parseDump(file)).toThrow(InputError);
  });

  test('of WQEs or CQEs is decoded', () => {
    expect(read(Buffer.concat([SEND, WRITE])).entries).toMatchObject([
      { hex: hexOf(SEND), origin: { offset: 0 } },
      { hex: hexOf(WRITE), origin: { offset: 32 } },
    ]);
    expect(read(Buffer.concat([errorCqe(), Buffer.alloc(64).fill(0xf0, 63), errorCqe()])).hex).toEqual(
      Array(2).fill(hexOf(errorCqe())),
    );
  });

  test('of a whole ring is read across its end', () => {
    const long = Buffer.concat([WRITE, WRITE.subarray(32)]).fill(6, 7, 8);
    const ring = Buffer.alloc(4 * 64)
      .fill(long.subarray(0, 64), 192)
      .fill(long.subarray(64), 0, 32);
    ring.fill(Uint8Array.from(SEND).fill(0xa9, 2, 3), 64, 96);
    expect(read(ring).hex).toHaveLength(2);
    expect(read(ring).entries.slice(0, 1)).toMatchObject([{ hex: hexOf(long), findings: [], origin: { offset: 192 } }]);
  });

  test('that is mostly inline text is still a WQE', () => {
    const wqe = Buffer.alloc(1008, 'hello ')
      .fill(SEND, 0, 16)
      .fill(63, 7, 8)
      .fill(Buffer.from('800003dc', 'hex'), 16, 20);
    expect(read(wqe).hex).toEqual([hexOf(wqe)]);
  });
});

test('empty input holds no entries', () => {
  for (const empty of ['', '\n\n', new Uint8Array()]) expect(read(empty)).toMatchObject({ entries: [], problems: [] });
});

test('wrong arguments are named', () => {
  expect(() => parseDump(undefined as never)).toThrow('must be a string or a Uint8Array');
  expect(() => parseDump('', { transport: 'tcp' as never })).toThrow(/transport.*rc, uc/);
  expect(() => parseDump('', { as: 'eqe' as never })).toThrow(/wqe, cqe/);
});

test('gzip files that were joined read as one, wherever the pieces are cut', async () => {
  const member = gzipSync(`${libmlx5(errorCqe()).join('\n')}\n`);
  const joined = Buffer.concat([member, member]);
  for (let cut = member.length - 9; cut < member.length + 12; cut++) {
    let count = 0;
    for await (const _ of readDump([joined.subarray(0, cut), joined.subarray(cut)])) count++;
    expect(count, `cut at ${cut}`).toBe(2);
  }
});
