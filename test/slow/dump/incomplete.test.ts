// `check` must not pass what it could not check.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { errorCqe, hexOf, libmlx5, SEND } from '../../dump/logs.js';
import { cliPath, runCli } from '../../support/process.js';

// Three sound sends, without the bad one that follows them.
const saved = readFileSync(new URL('../../run/fixtures/trace-v1.jsonl', import.meta.url), 'utf8').split('\n');
const trace = (header: string, ...last: string[]) =>
  [`{"format":"wqekit-trace","version":1${header}}`, ...saved.slice(1, 16), ...last, ''].join('\n');
const EXIT = '{"kind":"exit","process":1}';
const report = (...rows: object[]) =>
  [{ format: 'wqekit-report', version: 1 }, ...rows].map((row) => `${JSON.stringify(row)}\n`).join('');
const summary = (errors: number) => ({ kind: 'summary', wqes: 9, errors, warnings: 0 });
const finding = { kind: 'finding', rule: 'bad-lkey', severity: 'error', message: 'no such key', count: 1, pid: 7 };

test.concurrent.for<[string, string, number, string, string[]?]>([
  ['a whole trace', trace(',"hasEnd":true', EXIT, '{"kind":"end"}'), 0, ''],
  ['a trace that stops between processes', trace(',"hasEnd":true', EXIT), 1, 'lacks its last line'],
  ['a trace that a process escaped', trace('', EXIT.replace('}', ',"escape":"outlived"}')), 1, 'outlived the command'],
  ['a report that a process escaped', report({ ...summary(0), problems: ['one got away'] }), 1, 'one got away'],
  ['a trace that stops in a process', trace(''), 1, 'ends before the processes'],
  ['a damaged trace', trace('', EXIT.replace('}', ',"damaged":true}')), 1, 'WQEs are missing'],
  ['a clean report', report(summary(0)), 0, '9 WQEs were checked', ['--min-entries', '9']],
  ['a report with an error', report(finding, summary(1)), 1, 'no such key'],
  ['a report that was made a list', `[${report(finding).trim().replace('\n', ',')}]`, 2, 'reformatted'],
  ['a report with no summary', report(), 1, 'did not finish'],
  ['a message that is cut off', 'on mlx5_0:1/IB (synd 0x4 ve\n', 1, 'cut off'],
  ['a description', '{"op":"send","qpn":1}\n', 2, '`wqekit encode` builds bytes'],
  ['a log with no entries', 'all is well\n', 0, 'holds no mlx5'],
  ['too few entries', `${hexOf(SEND)}\n`, 1, 'holds 1 entry, and --min-entries asks for 2', ['--min-entries', '2']],
])('check on %s', async ([, input, status, message, flags = []], { expect }) => {
  expect(await runCli(['check', ...flags], { input })).toMatchObject({
    status,
    stderr: expect.stringContaining(message),
  });
});

function start(...args: string[]) {
  const child = spawn(process.execPath, [cliPath, ...args]);
  onTestFinished(() => void child.kill());
  child.stdin.on('error', () => {});
  return child;
}

test.for([
  ['check', 3],
  ['decode', 0],
] as const)('when its reader leaves early, %s ends with %i', async ([command, status]) => {
  const child = start(command, '--json');
  child.stdout.destroy();
  child.stdin.end(`${hexOf(SEND)}\n`.repeat(300));
  expect((await once(child, 'exit'))[0]).toBe(status);
});

test('decode prints each failure of a live log while the pipe is still open', async () => {
  const child = start('decode');
  let printed = '';
  child.stdout.on('data', (text) => {
    printed += text;
  });
  child.stdin.write(`${libmlx5(errorCqe()).join('\n')}\n`);
  await expect.poll(() => printed, { timeout: 30_000 }).toContain('Remote access error');
  child.stdin.write('nvme nvme0: QP event QP fatal error (1)\n');
  await expect.poll(() => printed, { timeout: 30_000 }).toContain('catastrophic error');
});
