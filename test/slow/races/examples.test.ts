// The programs of examples/races, each of which counts on the card not to take one liberty.
import { describe, expect, test } from 'vitest';
import { LIBERTY_NAMES, type Liberty } from '../../../src/verbs/schedule.js';
import { buildProgram } from '../../support/native.js';
import { runCli } from '../../support/process.js';

const FLAGS: Partial<Record<Liberty, string[]>> = { 'srd-order': ['--device', 'efa'], 'byte-order': ['--byte-order'] };
/** Another process takes time to place a write, so on a busy machine a racy program may lose with no help. */
const UNLESS_IT_FAILS_UNAIDED = { retry: { count: 3, condition: /had taken no liberty/ } };

describe.concurrent.each(LIBERTY_NAMES)('%s.c', (liberty) => {
  let built: Promise<string> | undefined;
  async function run(flags: string[], ...args: string[]) {
    built ??= buildProgram([`examples/races/${liberty}.c`], { compileFlags: ['-O0'], linkFlags: ['-lefa'] });
    return runCli(['run', ...flags, '--', await built, ...args], { timeoutMs: 500_000 });
  }
  const explore = (seeds: number, ...flags: string[]) => ['--explore', `${seeds}`, ...(FLAGS[liberty] ?? []), ...flags];

  test('is lucky on a prompt device', async () => {
    // In order, a doorbell that the program writes itself is seen only a little later.
    const prompt = liberty === 'late-fetch' ? explore(1, '--only', 'early-fetch') : [];
    const device = liberty === 'srd-order' ? FLAGS[liberty] : [];
    expect(await run([...prompt, ...(device ?? [])], 'racy')).toMatchObject({ status: 0 });
  });

  test('fails within 8 seeds', async () => {
    const { status, stderr } = await run(explore(8), 'racy');
    expect(status, stderr).toBe(1);
    expect(stderr).not.toMatch(/nothing came|cannot/);
  });

  test('fails between two processes through its liberty, which is named', UNLESS_IT_FAILS_UNAIDED, async () => {
    // Without early-fetch, that program's slot is cleared before the device has looked.
    const only = liberty === 'late-fetch' ? 'late-fetch,early-fetch' : liberty;
    // Between processes a read takes time, so there the unfenced write is ahead of it with no help.
    const { status, stderr } = await run(
      explore(8, '--only', only),
      'racy',
      ...(liberty === 'passing' ? [] : ['processes']),
    );
    expect(status, stderr).toBe(1);
    expect(stderr, stderr).toMatch(new RegExp(`^  ${liberty} .* QP 0x`, 'm'));
  });

  test('passes 100 seeds when fixed', async () => {
    const { status, stderr } = await run(explore(100), 'fixed');
    expect(status, stderr).toBe(0);
    expect(stderr).toContain('all 100 seeds passed');
  });

  test('is silent under --check when fixed, between two processes', async () => {
    const { status, stderr } = await run(explore(8, '--check', '--fail-on', 'warning'), 'fixed', 'processes');
    expect(status, stderr).toBe(0);
  });
});

test('in order too, only the fence keeps a write behind a read from another process', async () => {
  const program = await buildProgram(['examples/races/passing.c'], { compileFlags: ['-O0'], linkFlags: ['-lefa'] });
  expect(await runCli(['run', '--', program, 'fixed', 'processes'])).toMatchObject({ status: 0 });
});
