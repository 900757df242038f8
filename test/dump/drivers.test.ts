import { describe, expect, test } from 'vitest';
import {
  byteRows,
  bytesOf,
  CQE_FORMATS,
  errorCqe,
  FAILED,
  hexOf,
  libmlx5,
  mlx5eCqe,
  NOISE,
  PREFIXES,
  prefixed,
  read,
  rteHexdump,
  SEND,
  WQE_FORMATS,
  WRITE,
  wordRows,
  wrapped,
} from './logs.js';

const CQE = errorCqe();
const OTHER = errorCqe({ qpn: 0x77, syndrome: 4, vendorSyndrome: 0x51 });

describe.each(Object.entries(CQE_FORMATS))('a CQE from %s', (_name, format) => {
  const lines = format(CQE).map((line) => line.replace('21, Message: general', '10, Message: remote access'));
  const expectCqe = (log: string | string[]) => {
    const { entries, problems } = read(log);
    expect({ entries, problems }).toMatchObject({
      entries: [{ kind: 'cqe', ...FAILED, hex: hexOf(CQE) }],
      problems: [],
    });
  };

  test.each(Object.entries(PREFIXES))('after the prefix of %s', (_prefix, prefix) =>
    expectCqe(prefixed(lines, prefix)),
  );

  test('wrapped by a mailer', () => {
    for (const columns of [30, 40, 48, 72]) expectCqe(wrapped(lines, columns, '> '));
    expectCqe(wrapped(prefixed(lines, PREFIXES.syslog), 72));
  });

  test('wrapped by a terminal', () => {
    const long = prefixed(lines, PREFIXES.syslog);
    expectCqe([long[0], ...long.slice(1).flatMap((line) => line.match(/.{1,80}/g) ?? [])]);
  });

  test('double-spaced, widely spaced or in capitals', () => {
    expectCqe(lines.join('\n\n'));
    expectCqe(lines.join('\n> \n> '));
    expectCqe(lines.map((line) => line.replaceAll(' ', '  ')));
    expectCqe(lines.map((line) => line.replaceAll(' ', '\t')));
    expectCqe(lines.map((line) => line.replaceAll(' ', '\u00a0')));
    expectCqe(lines.map((line) => line.toUpperCase()));
  });

  test('with its line ends lost or spelled out', () => {
    for (const joint of [' ', '\\n', '#012', '<br>', '\r']) expectCqe(lines.join(joint));
  });

  test('in colour, in Markdown or in a JSON log', () => {
    expectCqe(lines.map((line) => `\x1b[1;31m${line}\x1b[0m`));
    expectCqe(lines.map((line) => `#033[31m${line}#033[0m`));
    expectCqe(['```text', ...lines, '```']);
    expectCqe(lines.map((line) => `\`${line}\``));
    expectCqe(lines.map((log) => JSON.stringify({ log: `${log}\n`, stream: 'stderr' })));
  });

  test('as quoted-printable mail', () => {
    expectCqe([
      ...NOISE,
      ...prefixed(lines, PREFIXES.syslog).map((line) =>
        line.replaceAll('=', '=3D').replace(/^.{71}[^=]{3}(?=.)/, '$&=\n'),
      ),
    ]);
  });

  test('with other lines in between', () => expectCqe(lines.flatMap((line) => [...NOISE, line])));

  test('cut off, it is reported by line and no bytes are made up', () => {
    const { hex, problems } = read(['one', 'two', ...lines.slice(0, 3), ...NOISE]);
    expect(hex.filter(Boolean)).toEqual([]);
    expect(problems).toEqual([
      { kind: 'cut-off', line: 3, message: 'the CQE dump is cut off: it has 32 of 64 bytes, and ends at line 5' },
    ]);
  });

  test('cut off, it takes no rows from the next dump', () => {
    for (const kept of [1, 2, 3, 4]) {
      const { entries, problems } = read([...format(OTHER).slice(0, kept), ...lines]);
      expect(entries.filter((entry) => 'hex' in entry)).toMatchObject([
        { hex: hexOf(CQE), origin: { line: kept + 1 } },
      ]);
      if (kept > 1) expect(problems).toMatchObject([{ kind: 'cut-off', line: 1 }]);
    }
  });
});

describe.each(Object.entries(WQE_FORMATS))('a WQE from %s', (_name, format) => {
  test.each(Object.entries(PREFIXES))('after the prefix of %s', (_prefix, prefix) => {
    expect(read(prefixed([...format(WRITE), ...format(SEND)], prefix))).toMatchObject({
      hex: [WRITE, SEND].map(hexOf),
      problems: [],
    });
  });

  test('wrapped by a mailer', () => expect(read(wrapped(format(WRITE), 30, '> ')).hex).toEqual([hexOf(WRITE)]));

  test('cut off, what there is of it is decoded', () => {
    expect(read(format(WRITE).slice(0, 3))).toMatchObject({
      hex: [hexOf(WRITE.subarray(0, 32))],
      problems: [{ kind: 'cut-off', line: 1 }],
    });
  });
});

describe('rows', () => {
  test("glued to another rank's line", () => {
    const [header, ...rows] = libmlx5(CQE);
    const glued = [
      `50%${header}`,
      `Iteration 15${rows[0]}`,
      `${rows[1]}2026-01-05 step 3`,
      rows[2],
      `${rows[3]}face it`,
    ];
    expect(read(glued).hex).toEqual([hexOf(CQE)]);
  });

  test('glued to the next header', () => {
    const log = libmlx5(CQE, 'a').join('\n') + libmlx5(OTHER, 'b').join('\n');
    expect(read(log).entries).toMatchObject([
      { hex: hexOf(CQE), origin: { host: 'a' } },
      { hex: hexOf(OTHER), origin: { host: 'b' } },
    ]);
  });

  test('glued to each other', () => expect(read(libmlx5(CQE).join('')).hex).toEqual([hexOf(CQE)]));

  test('in reverse order, as from journalctl -r, still give the answers', () => {
    for (const format of [CQE_FORMATS.libmlx5, CQE_FORMATS['kernel, bytes']]) {
      const lines = [...NOISE, ...prefixed([...format(CQE), ...format(OTHER)].reverse(), PREFIXES.journal)];
      expect(read(lines).entries).toMatchObject([{ qpn: 0x77, syndrome: 4 }, FAILED]);
    }
  });

  test('of a stack do not complete a dump that was cut off', () => {
    const stack = ['Stack:', ' c0123456 00000000 f1234567 c01234d0', ' c0123456 00000004 f1234567 c01234d0'];
    expect(read([...libmlx5(CQE).slice(0, 3), ...stack])).toMatchObject({
      entries: [],
      problems: [{ kind: 'cut-off' }],
    });
  });

  test('a byte too long are cut where the offsets say', () => {
    const [header, ...rows] = mlx5eCqe(CQE);
    const { entries } = read([header, ...rows.map((row) => `${row} 00`)]);
    expect(entries).toMatchObject([
      { hex: hexOf(CQE), origin: { notes: [expect.stringContaining('line 2 has more bytes')] } },
    ]);
  });

  test('a byte too short leave the dump cut off', () => {
    const [header, first, ...rows] = CQE_FORMATS['kernel, bytes'](CQE);
    expect(read([header, first.slice(0, -3), ...rows])).toMatchObject({
      hex: [undefined],
      problems: [{ kind: 'cut-off' }],
    });
  });

  test('of zeros that someone left out still give the last row its meaning', () => {
    for (const format of [CQE_FORMATS.libmlx5, CQE_FORMATS['kernel, bytes']]) {
      const lines = format(CQE);
      expect(read([lines[0], '...', lines[4]])).toMatchObject({
        entries: [FAILED],
        hex: [undefined],
        problems: [{ line: 1 }],
      });
    }
  });

  test('that syslog folded are unfolded', () => {
    const [header, zeros, , , last] = libmlx5(CQE);
    for (const folded of [`message repeated 2 times: [ ${zeros}]`, 'last message repeated 2 times']) {
      expect(read(prefixed([header, zeros, folded, last], PREFIXES.journal)).hex).toEqual([hexOf(CQE)]);
    }
  });

  test('of two ranks are told apart by their prefixes', () => {
    const marked = Uint8Array.from(OTHER).fill(0x11, 0, 48);
    const [one, two] = [prefixed(libmlx5(CQE, 'a'), () => '1: '), prefixed(libmlx5(marked, 'b'), () => '12: ')];
    expect(read(one.flatMap((line, index) => [line, two[index]])).entries).toMatchObject([
      { hex: hexOf(CQE), origin: { host: 'a' } },
      { hex: hexOf(marked), origin: { host: 'b' } },
    ]);
  });

  test('of two ranks with no prefixes give both CQEs, and a warning', () => {
    const [one, two] = [libmlx5(CQE, 'a'), libmlx5(OTHER, 'b')];
    const { entries, hex } = read(one.flatMap((line, index) => [line, two[index]]));
    expect(hex.toSorted()).toEqual([hexOf(OTHER), hexOf(CQE)].toSorted());
    for (const { origin } of entries) expect(origin.notes).toEqual([expect.stringContaining('printed at once')]);
  });

  test('without their header count if they are plainly an error CQE', () => {
    for (const rows of [wordRows(CQE), byteRows(CQE)]) {
      expect(read([...NOISE, ...prefixed(rows, PREFIXES.dmesg), ...NOISE]).hex).toEqual([hexOf(CQE)]);
    }
  });
});

test('a successful CQE has no syndromes, whatever its timestamp holds', () => {
  const good = bytesOf(`${'00'.repeat(48)} 00004863 2a398813 0a002c51 01a73f00`);
  const [entry] = read(CQE_FORMATS['libmlx5, debug'](good)).entries;
  expect(entry).toMatchObject({ kind: 'cqe', opcode: 0, qpn: 0x2c51, wqeCounter: 423, findings: [] });
  expect(entry).not.toHaveProperty('syndrome');
  expect(entry).not.toHaveProperty('explanation');
});

describe("DPDK's dump file", () => {
  const failed = { syndrome: 4, vendorSyndrome: 0x53, wqeOpcode: 0x0a, qpn: 0x2c51, wqeCounter: 7 };
  const ethernet = bytesOf(`0000070a 002c5105 00000008 00000000 00000000 c0000000 00000000 00000000
    00000040 0004b107 00007f3a 5c400000 00000040 0004b107 00007f3a 5c401000 00000040 0004b107 00007f3a 5c402000`);
  const completions = Buffer.alloc(4 * 64).fill(errorCqe(failed), 64, 128);
  // The WQE starts in the last of four blocks, and wraps.
  const ring = Buffer.alloc(4 * 64)
    .fill(ethernet.subarray(0, 64), 192)
    .fill(ethernet.subarray(64), 0, 16)
    .fill(SEND, 64, 96);

  test('gives the failed CQE once, and the WQE that it names', () => {
    const { entries, problems } = read([
      'Unexpected CQE error syndrome 0x04 CQN = 4 SQN = 11345 wqe_counter = 7 wq_ci = 9 cq_ci = 1',
      '',
      '',
      ...rteHexdump('MLX5 Error CQ:', completions),
      '',
      '',
      ...rteHexdump('MLX5 Error SQ:', ring),
    ]);
    expect(entries).toMatchObject([
      { kind: 'cqe', ...failed, origin: { line: 9 }, wqe: { origin: { line: 36 } } },
      { kind: 'wqe', transport: 'eth', hex: hexOf(ethernet) },
    ]);
    expect(problems).toEqual([]);
  });

  test('does not read a receive queue as send WQEs', () => {
    expect(read(rteHexdump('MLX5 Error RQ:', ring))).toMatchObject({ entries: [], problems: [] });
  });
});
