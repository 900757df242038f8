// That the fuzzer can fail. scripts/fuzz/planted-bugs.mjs with no argument tries every bug.
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { bugs, plant } from '../../../scripts/fuzz/bugs.mjs';
import { Scratch, sourceOf } from '../../../scripts/fuzz/scratch.mjs';
import { findingToTest, replay } from '../../../src/fuzz/index.js';
import { mustRun, runNode } from '../../support/process.js';

const scratch = new Scratch();
afterAll(() => scratch.remove());

async function build(name: string) {
  const bug = bugs.find((each) => each.name === name);
  await scratch.change(bug.file, plant(bug, sourceOf(bug.file)));
}

test('every bug still fits its file', () => {
  for (const bug of bugs) expect(plant(bug, sourceOf(bug.file))).not.toBe(sourceOf(bug.file));
});

test('bugs in the validator and the NIC are found and shrunk', async () => {
  const names = ['validator-bound', 'validator-misses', 'nic-inline', 'nic-ring', 'nic-drops', 'nic-tso'];
  const { stdout } = await mustRun([process.execPath, 'scripts/fuzz/planted-bugs.mjs', ...names], {
    timeoutMs: 500_000,
  });
  expect(stdout.match(/^[\w-]+: case \d+/gm)).toHaveLength(names.length);
});

test('a crash is a finding, the campaign goes on, and the finding replays as a test', async () => {
  await build('nic-crashes-on-ds-63');
  const { status, lines } = await scratch.wqekit('fuzz', '--cases', '3000', '--out', 'crashes');
  const [finding, report] = [lines[0], lines.at(-1)];
  expect([status, lines.length]).toEqual([1, 2]);
  expect(finding).toMatchObject({ kind: 'crash', observed: expect.stringMatching(/^SIG/), reproduced: true });
  expect(report).toMatchObject({ cases: 3000, executed: 3000, findings: [finding.id] });
  expect(report.crashes).toBe(report.disagreements);
  expect(report.agreed + report.notModelled + report.crashes).toBe(3000);
  expect(existsSync(join(scratch.folder, finding.path))).toBe(true);

  expect((await replay(finding)).surprise).toBeUndefined();
  writeFileSync(join(scratch.folder, 'exported.test.ts'), findingToTest(finding));
  const exported = await runNode(['node_modules/vitest/vitest.mjs', 'run', '--no-cache', 'exported'], {
    cwd: scratch.folder,
    env: { NO_COLOR: '1' },
  });
  expect(exported.stderr + exported.stdout).toMatch(/expected \{ kind: 'crash'.* to be undefined/);
});
