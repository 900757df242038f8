import { readFileSync } from 'node:fs';
import { constants } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { jsonLines, runCli, scratchFolder } from '../support/process.js';
import { buildCases, buildOwnRing } from './support.js';

// Of `cases crash`: three sound sends to itself, then one whose lkey is 0xbad.
const saved = readFileSync(new URL('fixtures/trace-v1.jsonl', import.meta.url), 'utf8');
const rulesOf = (entry: { findings: { rule: string }[] }) => entry.findings.map(({ rule }) => rule);

function expectTheCrash(stdout: string) {
  const entries = jsonLines(stdout);
  const wqes = entries.filter(({ kind }) => kind === 'wqe');
  expect(wqes.map(({ index }) => index)).toEqual([0, 1, 2, 3]);
  expect(wqes.map(rulesOf)).toEqual([[], [], [], ['bad-lkey']]);
  expect(wqes[3]).toMatchObject({ transport: 'rc', segments: [{ type: 'ctrl' }, { lkey: 0xbad, byteCount: 100 }] });
  expect(wqes[3].origin.process).toMatch(/^cases \(pid \d+\)$/);
  const cqes = entries.filter(({ kind }) => kind === 'cqe');
  expect(cqes.slice(0, 7).map(({ syndrome }) => syndrome)).toEqual([...Array(6), 0x04]);
}

test.each(['SIGKILL', 'SIGABRT'] as const)('a trace is whole up to the moment of %s', async (signal) => {
  const trace = join(scratchFolder(), 'run.jsonl');
  const run = await runCli(['run', '--trace', trace, await buildCases(), 'crash', `${constants.signals[signal]}`]);
  expect(run).toMatchObject({ signal, stderr: '' });
  const { status, stdout } = await runCli(['check', '--json', trace]);
  expectTheCrash(stdout);
  expect(status).toBe(1);
});

test('`check` finds in a trace what only the device saw', async () => {
  const trace = join(scratchFolder(), 'run.jsonl');
  await runCli(['run', '--trace', trace, await buildOwnRing(), 'wrong-record-word', '100']);
  const { status, stderr } = await runCli(['check', trace]);
  expect(stderr).toMatch(/error doorbell-record: line \d+, own-ring \(pid \d+\), .* receive word/);
  expect(status).toBe(1);
});

test('a trace that cannot be written fails the run, but not the program', async () => {
  const result = await runCli(['run', '--trace', '/dev/full', await buildCases(), 'send-frame']);
  expect(result).toMatchObject({ status: 3, stdout: '100 bytes came, right\n' });
  expect(result.stderr).toContain('cannot write the trace to /dev/full: no space left on device');
});

test.concurrent.for([
  ['as saved', saved],
  ['in UTF-16 with CRLF', Buffer.from(`\ufeff${saved.replaceAll('\n', '\r\n')}`, 'utf16le')],
  ['gzipped, under a title', gzipSync(`Our nightly run\n\n${saved}`)],
  ['with its members in another order', saved.replace(/\{("format":".*"),("version":1)/, '{$2,$1')],
  ['with a kind of line from the future', `${saved}{"kind":"weather"}\n`],
] as const)('version 1 is read %s', async ([, input]) => {
  const { status, stdout } = await runCli(['decode', '--json'], { input });
  expectTheCrash(stdout);
  expect(status).toBe(0);
});

test('a trace whose last line is cut off is read up to there', async () => {
  const { status, stdout, stderr } = await runCli(['decode', '--json'], { input: saved.slice(0, -8) });
  expectTheCrash(stdout);
  expect(stderr).toContain('the trace ends in the middle of a line');
  expect(status).toBe(0);
});

test.concurrent.for([
  [saved.replace('"version":1', '"version":2'), 'line 1: the trace has version 2, and this wqekit reads 1'],
  [saved.replace('"pid"', 'pid'), 'line 2: this is not valid JSON'],
  [saved.replace('"name":"', '"name":"\\u001b'), 'line 2: name: Invalid name'],
  [saved.replace(/^.*"kind":"queue".*\n/gm, ''), 'line 4: nothing before this describes queue pair'],
])('damaged trace %# is refused by line', async ([input, message], { expect }) => {
  const { status, stderr } = await runCli(['check'], { input });
  expect(stderr).toContain(`standard input, ${message}`);
  expect(status).toBe(2);
});
