import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { totalsOf } from '../../run/support.js';
import { buildProgram } from '../../support/native.js';
import { cliPath, jsonLines, mustRun, scratchFolder } from '../../support/process.js';

// Each of eight processes sends each of the other seven this many, which makes 1,008,000.
const MESSAGES = 18_000;

async function mesh(args: string[] = [], flags: string[] = []) {
  const program = await buildProgram(['test/run/programs/mesh.c']);
  const command = [process.execPath, cliPath, 'run', '--check', ...flags, program, `${MESSAGES}`, ...args];
  const { stdout, stderr } = await mustRun(command, { timeoutMs: 400_000 });
  return { reports: jsonLines(stdout), totals: totalsOf(stderr) };
}

test('eight processes swap a million messages, and lose and corrupt nothing', async () => {
  const { reports, totals } = await mesh();
  expect(new Set(reports.map(({ lid }) => lid)).size).toBe(8);
  for (const { fromVictim, fromOthers, failure } of reports) {
    expect([fromVictim + fromOthers, failure]).toEqual([7 * MESSAGES, 'success']);
  }
  expect(totals).toEqual({ wqes: 8 * 7 * MESSAGES, processes: 9, errors: 0, warnings: 0 });
});

test('the survivors carry on when one is killed', async () => {
  // Queues do wait here, for the victim's receives and at its death. On a busy machine it is long enough to be told.
  const stalls = join(scratchFolder(), 'stalls.txt');
  writeFileSync(stalls, 'stalled\n');
  const { reports, totals } = await mesh(['kill'], ['--suppress', stalls]);
  expect(reports).toHaveLength(7);
  for (const report of reports) {
    expect(report).toMatchObject({ fromOthers: 6 * MESSAGES, failure: 'transport retry counter exceeded' });
    expect(report.flushed).toBeGreaterThan(0);
  }
  expect(totals).toMatchObject({ errors: 0, warnings: 0 });
});
