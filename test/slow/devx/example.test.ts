// examples/gpu-initiated: many threads post to DEVX queues, between two processes. The receiver checks every message.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { packageRoot } from '../../../src/setup/paths.js';
import { reportOf, totalsOf } from '../../run/support.js';
import { buildProgram } from '../../support/native.js';
import { jsonLines, runCli, scratchFolder } from '../../support/process.js';

const FOLDER = 'examples/gpu-initiated';
const SHORT = ['--messages', '60'];
// For the bugs that hang. It is longer than the two audits that find a stalled ring.
const IMPATIENT = ['--patience', '1500'];

let program: string;
beforeAll(async () => {
  program = await buildProgram([`${FOLDER}/main.cpp`], { compileFlags: ['-O1', '-g'] });
});

const run = (flags: string[], args: string[]) => runCli(['run', ...flags, '--', program, ...args]);

async function expectSilence(flags: string[], args: string[]) {
  const { status, stdout, stderr } = await run(['--check', ...flags], args);
  const { wqes, ...totals } = totalsOf(stderr);
  expect({ status, ...totals }, stderr).toEqual({ status: 0, processes: 2, errors: 0, warnings: 0 });
  return { stdout, wqes };
}

describe.each([
  ['InfiniBand', '1'],
  ['RoCE', '2'],
])('with no bug, on %s', (_, port) => {
  test('it goes past the 16-bit wrap on RC and on DC, in silence', async () => {
    const { stdout, wqes } = await expectSilence([], ['--port', port]);
    expect(stdout).toBe('62400 messages arrived over RC, and as many over DC\n');
    expect(wqes).toBeGreaterThan(2 * 2 ** 16);
  });

  test.each(['1', '2'])('it is silent under hostile seed %s', async (seed) => {
    await expectSilence(['--schedule', 'hostile', '--seed', seed], ['--port', port, ...SHORT]);
  });
});

const named: Record<string, [RegExp, string[]]> = {
  'small-umem': [/error devx-umem-range: CREATE_QP .*wq_umem_offset/, SHORT],
  'wrong-uar': [/error doorbell-page: /, [...SHORT, ...IMPATIENT]],
  'late-record': [/error missing-doorbell: the doorbell was rung before/, ['--messages', '15', ...IMPATIENT]],
  'early-publish': [/error slot-never-written: /, [...SHORT, ...IMPATIENT]],
  'no-room-check': [/error (slot-changed|ring-overrun): /, ['--messages', '300', ...IMPATIENT]],
  'source-reused': [/error source-changed: /, SHORT],
  'no-fence': [/error source-not-delivered: /, [...SHORT, ...IMPATIENT]],
  'wide-index': [/warning undefined-opmod .*mask it to 16 bits/, []],
};

const provoked: Record<string, [RegExp, string[], string[]]> = {
  'signal-on-other-qp': [/is wrong, although its signal has come/, ['--explore', '8'], SHORT],
  'no-nop': [/gave up waiting for a completion/, [], [...SHORT, ...IMPATIENT]],
  'counter-wrap': [/gave up waiting for a completion/, [], ['--patience', '5000']],
};

test.each(Object.entries(named))('--check names %s', async (bug, [finding, args]) => {
  expect((await run(['--check'], ['--bug', bug, ...args])).stderr).toMatch(finding);
});

test.each(Object.entries(provoked))('%s makes the program itself fail', async (bug, [symptom, flags, args]) => {
  const { status, stderr } = await run(flags, ['--bug', bug, ...args]);
  expect({ status, stderr }).toEqual({ status: 2, stderr: expect.stringMatching(symptom) });
});

test('every bug that the example offers is tried above, and is in the guide', async () => {
  const offered = /bugs: none (.*)/.exec((await run([], ['--help'])).stderr)?.[1].split(' ');
  const tried = Object.keys({ ...named, ...provoked });
  expect(offered?.sort()).toEqual(tried.sort());
  const guide = readFileSync(join(packageRoot, 'docs/guide/gpu-initiated.md'), 'utf8');
  expect(tried.filter((bug) => !guide.includes(`| \`${bug}\` |`))).toEqual([]);
});

test.each([
  ['small-umem', 'Create', 'commands.h'],
  ['wrong-uar', 'Ring', 'device.h'],
  ['late-record', 'Ring', 'device.h'],
  ['no-fence', 'Ring', 'device.h'],
])('--where leads from %s to %s', async (bug, name, file) => {
  const { findings } = await reportOf(['--where', '--', program, '--bug', bug, ...named[bug][1]]);
  expect(findings[0].stack[0]).toMatchObject({
    function: expect.stringContaining(name),
    file: expect.stringContaining(join(FOLDER, file)),
  });
});

test('a trace has its WQEs, and leads `wqekit check` to the same finding', async () => {
  const trace = join(scratchFolder(), 'trace.jsonl');
  const { wqes } = await expectSilence(['--trace', trace], SHORT);
  const decoded = jsonLines((await runCli(['decode', '--json', trace])).stdout).filter(({ kind }) => kind === 'wqe');
  expect(decoded).toHaveLength(wqes);
  expect(await runCli(['check', trace])).toMatchObject({ status: 0 });

  await run(['--trace', trace], ['--bug', 'small-umem']);
  expect(await runCli(['check', trace])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('devx-umem-range'),
  });
});

test('an injected fault reaches the collapsed CQ', async () => {
  const { status, stderr } = await run(
    ['--check', '--fault', 'fail:at=20,status=rem_access_err'],
    [...SHORT, ...IMPATIENT],
  );
  expect(status).toBe(2);
  expect(stderr).toMatch(/the WQE at index \d+ failed/);
  expect(stderr).toMatch(/index 19: the send failed: remote access error/);
});
