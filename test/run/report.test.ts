// What a CI job relies on: the reports, and the flags that decide the exit status.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parseSuppressions, suppresses } from '../../src/run/report/suppressions.js';
import { runCli, scratchFolder } from '../support/process.js';
import { buildWhere, reportOf } from './support.js';

function fileWith(text: string | Uint8Array) {
  const file = join(scratchFolder(), 'known.txt');
  writeFileSync(file, text);
  return file;
}

test('a JSON Lines report has its header, each mistake once with its count, and the summary last', async () => {
  const { lines, status } = await reportOf([await buildWhere(), 'deliberate']);
  const number = expect.any(Number);
  expect(lines).toMatchObject([
    { format: 'wqekit-report', version: 1 },
    {
      kind: 'finding',
      rule: 'bad-lkey',
      severity: 'error',
      message: expect.any(String),
      count: 3,
      pid: number,
      qpn: number,
    },
    { kind: 'summary', wqes: 3, errors: 3, warnings: 0 },
  ]);
  expect(lines[1]).not.toHaveProperty('stack');
  expect(status).toBe(1);
});

test.each([
  ['report.html', /end its name in .jsonl, .xml \(JUnit\) or .sarif/],
  ['missing/report.xml', /cannot write the report to missing\/report.xml: no such file/],
])('--report %s is refused before the command starts', async (name, message) => {
  const result = await runCli(['run', '--report', name, 'echo', 'started'], { cwd: scratchFolder() });
  expect(result).toMatchObject({ status: 2, stdout: '', stderr: expect.stringMatching(message) });
});

test('a warning fails a run only with --fail-on warning', async () => {
  const command = [await buildWhere(), 'warning'];
  expect(await runCli(['run', '--check', ...command])).toMatchObject({
    status: 0,
    stderr: expect.stringMatching(/0 errors, 1 warning/),
  });
  expect(await runCli(['run', '--fail-on', 'warning', ...command])).toMatchObject({ status: 1 });
});

test('--min-wqes fails a run that checked too little', async () => {
  const command = [await buildWhere(), 'sound'];
  expect(await runCli(['run', '--min-wqes', '1', ...command])).toMatchObject({ status: 0 });
  const { status, stderr } = await runCli(['run', '--min-wqes', '2', ...command]);
  expect([status, stderr]).toEqual([1, expect.stringContaining('only 1 WQE was checked, and --min-wqes asks for 2')]);
});

describe('--suppress', () => {
  test('passes over a deliberate mistake and counts it, but not the same fault from elsewhere', async () => {
    const file = fileWith(Buffer.from('\ufeff# Negative tests\r\n\r\nBad-LKey Function=deliberate_*\r\n', 'utf16le'));
    const deliberate = await reportOf(['--suppress', file, await buildWhere(), 'deliberate']);
    expect(deliberate).toMatchObject({ status: 0, findings: [], summary: { errors: 0, suppressed: 3 } });
    expect(deliberate.stderr).toMatch(/0 errors, 0 warnings, 3 suppressed\n$/);
    const both = await reportOf(['--suppress', file, await buildWhere(), 'both']);
    expect(both).toMatchObject({ status: 1, summary: { errors: 1, suppressed: 3 } });
  });

  const stack = { frames: [{ function: 'post' }, { function: 'suite::Case<int>::Run(char*, int) const' }] };
  test.each([
    ['bad-lkey', true],
    ['bad-rkey', false],
    ['*', true],
    ['bad-* program=unit_test # why', true],
    ['bad-lkey program=unit', false],
    ['bad-lkey program=*_*_test', false],
    ['bad-lkey program=unit_*_test', false],
    ['bad-lkey program=u*t*t function=post', true],
    ['bad-lkey program=other function=post', false],
    ['bad-lkey function=suite::Case<*>::Run', true],
    ['bad-lkey function="*Run(char*, int) const"', true],
    ['bad-lkey function=Run', false],
  ])('%s: %s', (line, expected) => {
    const [suppression] = parseSuppressions(`version 1\n${line}`, 'known.txt');
    expect(suppresses(suppression, { rule: 'bad-lkey', program: 'unit_test' }, stack)).toBe(expected);
  });

  test.each([
    ['Known findings\nbad-lkey', /line 1: there is no rule "Known"/],
    ['\nbad-lkey func=x', /line 2: cannot read "func=x"/],
    ['bad-lkey function="a b', /line 1: cannot read/],
    ['bad-lkey program=a program=b', /program is given twice/],
    ['version 2', /reads version 1, not "2"/],
  ])('refuses %j', (text, message) => {
    expect(() => parseSuppressions(text, 'known.txt')).toThrow(message);
  });
});
