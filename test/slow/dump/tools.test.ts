// Hex as the real tools print it.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { errorCqe, hexOf, NOISE, PREFIXES, prefixed, read, SEND, WRITE } from '../../dump/logs.js';
import { mustRun, scratchFolder } from '../../support/process.js';

/** Its payload looks like more hex, and like a colour code and a line end, in a text column. */
const INLINE = Buffer.concat([
  SEND.subarray(0, 16),
  Buffer.from('8000002c', 'hex'),
  Buffer.from('cafe beef 00 ab 12 de ad 0f [0m \\n 1234 face'),
]).fill(4, 7, 8);
const CONTENTS: [string, Uint8Array[]][] = [
  ['a WQE', [WRITE]],
  ['a short WQE', [SEND]],
  ['a WQE with inline text', [INLINE]],
  ['a CQE, whose zeros are folded', [errorCqe()]],
  ['a queue of CQEs', [errorCqe({ qpn: 1 }), errorCqe({ qpn: 2 }), errorCqe({ qpn: 3 })]],
];

const COMMANDS = [
  'xxd',
  'xxd -u',
  'xxd -a',
  'xxd -e',
  'xxd -e -g8',
  'xxd -g1',
  'xxd -g4',
  'xxd -g8',
  'xxd -g0',
  'xxd -c32',
  'xxd -o 0x7000',
  'xxd -p',
  'xxd -i',
  'xxd -d',
  'hexdump',
  'hexdump -C',
  'hexdump -Cv',
  'hexdump -x',
  'hexdump -b',
  'od',
  'od -b',
  'od -x',
  'od -tx1',
  'od -tx1z',
  'od -tx4',
  'od -tx8',
  'od -Ax -tx1z',
  'od -Ax -tx4',
  'od -Ad -tx1',
  'od -An -v -tx1',
  'od -tx1 -w32',
  'od -tx4z --endian=big',
];

describe.each(CONTENTS)('%s', (_name, parts) => {
  const bytes = Buffer.concat(parts);
  const expected = { hex: parts.map(hexOf), problems: [] };

  test.each(COMMANDS)('from %s', async (command) => {
    const cwd = scratchFolder();
    writeFileSync(join(cwd, 'dump.bin'), bytes);
    const { stdout } = await mustRun([...command.split(' '), 'dump.bin'], { cwd });
    const lines = stdout.trimEnd().split('\n');
    expect(read(stdout)).toMatchObject(expected);
    expect(read([...NOISE, `$ ${command} dump.bin`, ...lines, '$ ', ...NOISE])).toMatchObject(expected);
    expect(read(prefixed(lines, PREFIXES.mail))).toMatchObject(expected);
    if (/^(xxd|hexdump -C|od -tx4)$/.test(command))
      expect(read(prefixed(lines, PREFIXES['GitHub Actions']))).toMatchObject(expected);
  });

  test('from gdb, in bytes, half words, words and giant words', async () => {
    const cwd = scratchFolder();
    writeFileSync(join(cwd, 'ring.cpp'), `unsigned char ring[] = {${bytes.join()}};\nint main() { return ring[0]; }\n`);
    await mustRun(['g++', '-g', 'ring.cpp', '-o', 'ring'], { cwd });
    const commands = [
      ...Object.entries({ b: 1, h: 2, w: 4, g: 8 }).map(([unit, size]) => `x/${bytes.length / size}x${unit} ring`),
      'p/x ring',
    ];
    const script = commands.flatMap((command) => ['-ex', `echo (gdb) ${command}\\n`, '-ex', command]);
    const { stdout } = await mustRun(
      ['gdb', '-batch', '-nx', '-iex', 'set debuginfod enabled off', ...script, 'ring'],
      { cwd },
    );
    expect(read(stdout)).toMatchObject({ hex: commands.flatMap(() => expected.hex), problems: [] });
  });
});
