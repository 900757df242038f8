import fc from 'fast-check';
import { expect, test } from 'vitest';
import { explain, InputError, readDump } from '../../src/dump/index.js';
import {
  byteRows,
  CQE_FORMATS,
  errorCqe,
  hexOf,
  libmlx5,
  mlx5eWqe,
  NOISE,
  PREFIXES,
  prefixed,
  read,
  WQE_FORMATS,
  wordRows,
} from './logs.js';

const SEED = 0x5eed;
const bytes = (length: number) => fc.uint8Array({ minLength: length, maxLength: length });

/** Any bytes at all, but for the opcode and a syndrome. */
const anyErrorCqe = fc
  .tuple(bytes(64), fc.constantFrom(0xd0, 0xd2, 0xe0, 0xe1), fc.constantFrom(1, 2, 4, 5, 0x13, 0x15))
  .map(([cqe, opOwn, syndrome]) => cqe.fill(opOwn, 63).fill(syndrome, 55, 56));
const anyWqe = fc.integer({ min: 1, max: 12 }).chain((ds) => bytes(ds * 16).map((wqe) => wqe.fill(ds, 7, 8)));

// The kernel's header states a status, and a random CQE would contradict it.
const { 'kernel, cqe_dump': _withStatus, ...cqeFormats } = CQE_FORMATS;
const printed = (formats: typeof CQE_FORMATS) => (content: Uint8Array) =>
  fc.constantFrom(...Object.values(formats)).map((format) => ({ hex: hexOf(content), lines: format(content) }));
const anyDump = fc.oneof(anyErrorCqe.chain(printed(cqeFormats)), anyWqe.chain(printed(WQE_FORMATS)));

const inventedPrefix = fc.stringMatching(/^[a-z[(<][\w.,/<>()[\]=@ -]{0,30}[:|\]] $/).map((text) => () => text);
const anyPrefix = fc.oneof(fc.constantFrom(...Object.values(PREFIXES)), inventedPrefix);
const noiseLine = fc.oneof(
  fc.constantFrom(...NOISE),
  fc.lorem(),
  fc.string({ maxLength: 60 }).map((text) => `log: ${text}.`),
);

const anyLog = fc
  .record({
    dumps: fc.array(anyDump, { minLength: 1, maxLength: 4 }),
    prefix: anyPrefix,
    noise: fc.array(fc.array(noiseLine, { maxLength: 8 }), { minLength: 1, maxLength: 7 }),
    quote: fc.constantFrom('', '> ', '>>', '    '),
    lineEnd: fc.constantFrom('\n', '\r\n', '\n\n', '\r', ' \n'),
  })
  .map(({ dumps, prefix, noise, quote, lineEnd }) => {
    const lines = prefixed(
      dumps.flatMap((dump) => dump.lines),
      prefix,
    ).flatMap((line, n) => [...noise[n % noise.length], line]);
    return { hex: dumps.map(({ hex }) => hex), text: lines.map((line) => quote + line).join(lineEnd) };
  });

test('known bytes come back from any prefixes, noise, quoting and line ends', () => {
  fc.assert(
    fc.property(anyLog, ({ hex, text }) => {
      expect(read(text).hex).toEqual(hex);
    }),
    { seed: SEED, numRuns: 400 },
  );
});

test('the dumps of several ranks come back however their lines are shuffled together', () => {
  const ranks = fc.array(anyErrorCqe, { minLength: 2, maxLength: 6 });
  const label = fc.constantFrom(
    (rank: number) => `[1,${rank}]<stderr>:`,
    (rank: number) => `${rank}: `,
    (rank: number) => `[rank${rank}] `,
  );
  fc.assert(
    fc.property(ranks, label, fc.infiniteStream(fc.nat()), (cqes, labelOf, choices) => {
      const queues = cqes.map((cqe, rank) => prefixed(libmlx5(cqe, `host${rank}`), () => labelOf(10 ** rank)));
      const lines: string[] = [];
      for (let open = queues; open.length > 0; open = open.filter(({ length }) => length > 0)) {
        lines.push(...open[choices.next().value % open.length].splice(0, 1));
      }
      const byHost = read(lines).entries.toSorted((one, other) =>
        `${one.origin.host}`.localeCompare(`${other.origin.host}`),
      );
      expect(byHost).toMatchObject(cqes.map((cqe, rank) => ({ hex: hexOf(cqe), origin: { host: `host${rank}` } })));
    }),
    { seed: SEED, numRuns: 200 },
  );
});

test('entries do not depend on where the stream is cut, or on its encoding', async () => {
  const encoders = fc.constantFrom<(text: string) => Buffer>(
    (text) => Buffer.from(text),
    (text) => Buffer.from(`\ufeff${text}`, 'utf16le'),
    (text) => Buffer.from(text, 'utf16le').swap16(),
  );
  await fc.assert(
    fc.asyncProperty(anyLog, encoders, fc.integer({ min: 1, max: 300 }), async (log, encode, size) => {
      const text = `größe → 🙂\n${log.text}`;
      const whole = encode(text);
      const chunks = Array.from({ length: Math.ceil(whole.length / size) }, (_, n) =>
        whole.subarray(n * size, (n + 1) * size),
      );
      const entries = [];
      for await (const entry of readDump(chunks)) entries.push(entry);
      expect(entries).toEqual(read(text).entries);
    }),
    { seed: SEED, numRuns: 100 },
  );
});

test('a log cut at any character gives only bytes that it holds, or else says that it is cut off', () => {
  const [cqe, wqe] = [errorCqe({ syndrome: 4 }), Uint8Array.from({ length: 64 }, (_, n) => (n === 7 ? 4 : n))];
  const text = [...libmlx5(cqe), ...mlx5eWqe(wqe, 3)].join('\n');
  const [firstHeaderEnd, cqeEnd, secondHeaderEnd] = [
    text.indexOf('\n'),
    text.indexOf('\nWQE'),
    text.indexOf('len: 64'),
  ];
  for (let length = firstHeaderEnd; length < text.length; length++) {
    const { hex, problems } = read(text.slice(0, length));
    const [first, second = ''] = hex;
    expect(first, `at ${length}`).toBe(length >= cqeEnd ? hexOf(cqe) : undefined);
    expect(hexOf(wqe).startsWith(second), `at ${length}`).toBe(true);
    if (length < cqeEnd || length > secondHeaderEnd)
      expect(problems, `at ${length}`).toMatchObject([{ kind: 'cut-off' }]);
  }
});

test('random hex in a log is no entry', () => {
  fc.assert(
    fc.property(fc.noBias(bytes(64)), fc.constantFrom(wordRows, byteRows), anyPrefix, (content, rows, prefix) => {
      expect(read([...NOISE, ...prefixed(rows(content), prefix)]).entries).toEqual([]);
    }),
    { seed: SEED, numRuns: 1000 },
  );
});

test('damaged logs and arbitrary bytes give entries that can be explained, or an InputError', () => {
  const damaged = fc
    .tuple(anyLog, fc.array(fc.tuple(fc.nat(), fc.nat(20), fc.string({ unit: 'binary', maxLength: 3 }))))
    .map(([{ text }, edits]) =>
      edits.reduce(
        (log, [at, cut, added]) => log.slice(0, at % log.length) + added + log.slice((at % log.length) + cut) || ' ',
        text,
      ),
    );
  fc.assert(
    fc.property(fc.oneof(damaged, fc.uint8Array({ maxLength: 300, size: 'max' })), (input) => {
      try {
        for (const entry of read(input).entries) expect(explain(entry)).not.toMatch(/[^\P{Cc}\n]|NaN|\[object/u);
      } catch (error) {
        expect(error).toBeInstanceOf(InputError);
      }
    }),
    { seed: SEED, numRuns: 400 },
  );
});
