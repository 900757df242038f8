// Encoders that crash, hang or talk rubbish, and the command. The programs are shell loops, which start in a millisecond.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { makeEncoder } from '../../../examples/encoders/encoder.js';
import { fuzzEncoder } from '../../../src/fuzz/index.js';
import { wqe } from '../../../src/wqe/index.js';
import { cliPath, jsonLines, mustRun, runCli, scratchFolder } from '../../support/process.js';

/** It does `action` for a signalled request, and skips the rest. */
const onSignaled = (action: string) => [
  'sh',
  '-c',
  `while read -r line; do case $line in *'"signaled":true'*) ${action};; *) echo skip;; esac; done`,
];
const reference = ({ op, options }) => wqe[op](options);
const nops = { op: 'nop', transport: 'rc' } as const;

test.each([
  ['crash', 'echo "out of range" >&2; kill -SEGV $$', { cause: 'SIGSEGV', detail: 'out of range' }],
  ['crash', 'exit 0', { cause: 'exit status 0' }],
  ['rubbish', 'echo "debug: \u001b[2J"', { message: expect.stringContaining('"debug: \\u001b[2J"') }],
  ['rubbish', 'echo', { message: expect.stringContaining('empty') }],
  ['rubbish', 'yes | tr -d "\\n"', { message: expect.stringContaining('does not end') }],
  ['hang', 'sleep 100', {}],
])('a %s (%s) is one shrunk finding, and the campaign goes on', async (kind, action, details) => {
  const hangTimeout = kind === 'hang' ? 0.8 : 20;
  const { report, findings } = await fuzzEncoder(onSignaled(action), { ...nops, seed: 2, cases: 10, hangTimeout });
  expect(findings).toMatchObject([{ kind, ...details, reproduced: true, request: { signaled: true, qpn: 0, ds: 1 } }]);
  expect(report.skipped + report.failed).toBe(10);
  expect(report.skipped).toBeGreaterThan(1);
});

test('requests like those that keep crashing it are left out in the end', async () => {
  const { report } = await fuzzEncoder(onSignaled('exit 3'), { ...nops, cases: 400 });
  expect(report).toMatchObject({ cases: 400, findings: 1 });
  expect(report.failed).toBeLessThan(60);
  expect(report.skipped).toBeGreaterThan(160);
  expect(report.avoided).toBeGreaterThan(100);
});

test('a program that cannot even start is given up soon, and its complaint is shown', async () => {
  const { report, findings } = await fuzzEncoder(['sh', '-c', 'echo no such file >&2; exit 2']);
  expect(findings).toMatchObject([{ kind: 'crash', detail: 'no such file' }]);
  expect(report.cases).toBeLessThan(20);
});

test('a kill from outside is no finding, and a crash that does not come back blames no request', async () => {
  const once = (signal: string) =>
    onSignaled(`mkdir ${join(scratchFolder(), 'done')} 2>/dev/null && kill -${signal} $$; echo skip`);
  expect((await fuzzEncoder(once('KILL'), { ...nops, cases: 40 })).report).toMatchObject({ skipped: 40, findings: 0 });
  expect((await fuzzEncoder(once('SEGV'), { ...nops, cases: 40 })).findings).toMatchObject([{ reproduced: false }]);
});

test('a program that buffers its answers, or is missing, is told so', async () => {
  await expect(fuzzEncoder(['sed', 's/.*/skip/'], { hangTimeout: 0.3 })).rejects.toThrow(/must flush its output/);
  await expect(fuzzEncoder(['./no-such-encoder'])).rejects.toThrow(/there is no such program/);
});

test('`wqekit encode` is an exact encoder', async () => {
  const cwd = scratchFolder();
  const args = ['fuzz', 'encoder', '--cases', '400', '--exact', '--hang-timeout', '60', '--json'];
  const { status, stdout } = await runCli([...args, '--', process.execPath, cliPath, 'encode'], { cwd });
  expect([status, jsonLines(stdout)]).toMatchObject([0, [{ cases: 400, agreed: 400, skipped: 0, findings: 0 }]]);
  expect(readdirSync(cwd)).toEqual([]);
});

test('the command saves a finding, which replays only with an encoder that the user names', async () => {
  const cwd = scratchFolder();
  const encoder = ['--', ...onSignaled('echo "00000000 00000001 00000000 00000000\r"')];
  const { status, stdout } = await runCli(
    ['fuzz', 'encoder', '--op', 'NOP', '--cases', '9', '--max-findings', '1', '--json', ...encoder],
    { cwd },
  );
  const [{ path, ...finding }, summary] = jsonLines(stdout);
  expect([status, summary.findings]).toEqual([1, 1]);
  expect(JSON.parse(readFileSync(join(cwd, path), 'utf8'))).toEqual(finding);
  expect(await runCli(['fuzz', 'replay', path, ...encoder], { cwd })).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/\n!! [\s\S]*It happened again/),
  });
  expect(await runCli(['fuzz', 'replay', path], { cwd })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('name the encoder'),
  });
});

test.each([
  [['--cases', '5', '--', 'sed', '-u', 's/.*/skip/'], 1, /skipped every case/],
  [['--op', 'read', '--transport', 'ud', '--', 'true'], 2, /op must be one of send, nop here/],
  [['--op', 'tso', '--run', '--', 'true'], 2, /can be run/],
])('%j does not pass', async (args, status, message) => {
  expect(await runCli(['fuzz', 'encoder', ...args])).toMatchObject({ status, stderr: expect.stringMatching(message) });
});

test('a version 1 finding opens', async () => {
  const { stdout } = await runCli([
    'fuzz',
    'show',
    join(import.meta.dirname, '../../fuzz/fixtures/encoder-finding-v1.json'),
  ]);
  expect(stdout).toMatch(/!! +16 +data\[0\].byte_count +0 \(2 GiB\)/);
});

test.each([
  ['crash', () => JSON.parse('{')],
  ['rubbish', () => 42],
  [
    'hang',
    () => {
      for (;;);
    },
  ],
  ['hang', () => new Promise(() => {})],
])('a function that fails on reads gives one %s, and the campaign goes on', async (kind, fail) => {
  const encoder = (request) => (request.op === 'read' && request.options.signaled ? fail() : reference(request));
  const options = { op: ['read', 'nop'], transport: 'rc', maxBuffers: 0, cases: 12, hangTimeout: 0.3 } as const;
  const { report, findings } = await fuzzEncoder(encoder, options);
  expect(findings).toMatchObject([{ kind, request: { op: 'read', signaled: true, qpn: 0 } }]);
  expect(report.cases).toBe(12);
  expect(report.agreed).toBeGreaterThan(3);
});

test('with run, right bytes move the right data, and a finding says what wrong ones did', async () => {
  const { report } = await fuzzEncoder(reference, { run: true, cases: 600 });
  expect(report.findings).toBe(0);
  expect(report.executed).toBeGreaterThan(250);
  const { findings } = await fuzzEncoder(makeEncoder('rkey-byte-order'), {
    run: true,
    op: 'write',
    transport: 'rc',
    minBuffers: 1,
    cases: 1,
  });
  expect(findings[0].consequence).toMatch(/got rem_access_err/);
});

test('without run it loads nothing native', async () => {
  const program = `import { fuzzEncoder } from 'wqekit/fuzz'; import { wqe } from 'wqekit/wqe';
    console.log((await fuzzEncoder(({ op, options }) => wqe[op](options), { cases: 50 })).report.agreed)`;
  expect((await mustRun([process.execPath, '--no-addons', '--input-type=module', '-e', program])).stdout).toBe('50\n');
});
