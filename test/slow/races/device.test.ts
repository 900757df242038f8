import { describe, expect, test } from 'vitest';
import { faultsSetting, parseFaults } from '../../../src/run/faults.js';
import { LIBERTY_NAMES } from '../../../src/verbs/schedule.js';
import { buildProgram } from '../../support/native.js';
import { mustRun, runCli, runProgram } from '../../support/process.js';

describe('two orders that verbs does not promise', () => {
  const run = async (flags: string[], ...args: string[]) => {
    const program = await buildProgram(['test/slow/races/programs/default-order.c']);
    return runCli(['run', ...flags, '--', program, 'racy', ...args]);
  };

  test.each([[[]], [['processes']]])('are kept by default %j', async (layout) => {
    expect(await run([], ...layout)).toMatchObject({ status: 0, stderr: '' });
  });

  test('include that of doorbells which a program writes over each other', async () => {
    const program = await buildProgram(['test/slow/races/programs/own-doorbells.c'], { withNic: true });
    expect(await runProgram([program, 'racy'])).toMatchObject({ status: 0, stderr: '' });
  });

  test.each([
    ['late-completion', 'a reply completed before the send that it answers'],
    ['queue-order', 'two queue pairs were not served in the order rung'],
  ])('are broken by %s', async (liberty, complaint) => {
    expect((await run(['--schedule', 'hostile', '--only', liberty], 'processes')).stderr).toContain(complaint);
  });
});

describe('with 98,304 requests waiting on a stepped device', () => {
  async function step(env: Record<string, string>) {
    const program = await buildProgram(['test/slow/races/programs/stepped.c'], { withNic: true });
    return JSON.parse((await mustRun([program, 'fixed'], { env })).stdout);
  }

  // Without these two the device fetches one WQE at a time, so that its holds add up.
  const oneByOne = LIBERTY_NAMES.filter((name) => name !== 'early-fetch' && name !== 'dc-order').join();

  test.each([1, 2, 3, 4, 5, 6, 7, 8])('seed %i holds none for half a second', async (seed) => {
    const env = { WQEKIT_NIC_SCHEDULE: 'hostile', WQEKIT_NIC_SEED: `${seed}`, WQEKIT_NIC_LIBERTIES: oneByOne };
    const { longestMs, clockReads } = await step(env);
    expect(longestMs).toBeGreaterThan(10);
    expect(longestMs).toBeLessThan(500);
    expect(clockReads).toBe(0);
  });

  test("a timed cut, its retries and a delay go by the device's time alone", async () => {
    const faults = faultsSetting(parseFaults(['cut:at=5,ms=100', 'delay:at=150000,ms=700']), 1);
    const { longestMs, clockReads } = await step({ WQEKIT_NIC_FAULTS: faults });
    expect(longestMs).toBeGreaterThanOrEqual(700);
    expect(clockReads).toBe(0);
  });
});
