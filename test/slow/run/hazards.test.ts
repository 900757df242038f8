import { join } from 'node:path';
import { expect, test } from 'vitest';
import { start } from '../../run/support.js';
import { buildProgram } from '../../support/native.js';
import { cliPath, runCli, scratchFolder } from '../../support/process.js';
import { buildHazards, expectedOf, findingsOf, hazardSources, hazards, idioms, rulesByRun, stalls } from './hazards.js';

const ROUNDS = 20;

async function expectVerdicts(expected: Record<string, string[]>, options: Parameters<typeof findingsOf>[1]) {
  const runs = Object.keys(expected);
  expect(rulesByRun(runs, await findingsOf(runs, options))).toEqual(expected);
}

test(`each bug is named in ${ROUNDS} runs of ${ROUNDS}, and each twin and idiom is silent in as many`, async () => {
  // With no pause the program races the device, and with one the device is long done.
  const pauses = [0, 1, 0, 40, 3];
  for (let round = 0; round < ROUNDS; round++) {
    // No case has more variants than there are rounds, so each variant has its turn.
    const expected = expectedOf([...hazards, ...idioms], (variants) => [variants[round % variants.length]]);
    await expectVerdicts(expected, { pauseMs: pauses[round % pauses.length], lanes: 3 });
  }
  expect(Math.max(...[...hazards, ...idioms].map(([, variants]) => variants.length))).toBeLessThanOrEqual(ROUNDS);
});

test('a sleep of seconds between two steps hides nothing', async () => {
  const variants = ['rc', 'rc+direct', 'rc+devx+fork'];
  const cases = hazards.filter(([name]) => name === 'send_after_read' || name === 'source_changed');
  await expectVerdicts(
    expectedOf(cases, () => variants),
    { pauseMs: 1500, lanes: 12 },
  );
});

test('a finding says what happened in words, live and from the trace alike', async () => {
  const said = {
    'send_after_read:rc':
      /error source-not-delivered: .*this SEND reads the buffer \(512 bytes at 0x\w+\) that the READ at index 0 has yet to fill/,
    'slot_never_written:rc+direct': /error slot-never-written: .*it was never written/,
    'old_rkey:dc': /error deregistered-key at byte \d+ \(raddr.rkey\): the peer has deregistered key 0x/,
    'receive_past_region:xrc': /error local-out-of-bounds at byte 16 /,
    'mtus_differ:rc+fork': /error mtu-mismatch: .*the path MTU is 4096 here and 1024 at the peer/,
    'exits_while_waiting:rc':
      /warning stalled: .*QP 0x\w+ has waited \d+ m?s for a receive on QP 0x\w+, and its process ended/,
  };
  const trace = join(scratchFolder(), 'run.jsonl');
  const runs = Object.keys(said).map((name) => `${name}:bug`);
  const live = await runCli(['run', '--check', '--trace', trace, await buildHazards(), '2', ...runs]);
  const replayed = await runCli(['check', trace]);
  for (const { status, stdout, stderr } of [live, replayed]) {
    for (const words of Object.values(said)) expect(stdout + stderr).toMatch(words);
    expect(stdout + stderr).not.toMatch(/ds-zero|undefined|NaN/);
    expect(status).toBe(1);
  }
});

test('an interrupted program says what it was waiting for', async () => {
  const run = start([process.execPath, cliPath, 'run', '--check', await buildHazards(), '0', 'waits_for_ever:rc:bug']);
  await run.printed(/has waited \d s for a receive/);
  process.kill(-(run.child.pid as number), 'SIGINT');
  expect((await run.ended).stderr).toMatch(/for a receive on QP 0x\w+, and its process ended with work outstanding/);
});

test(`so is a long wait, and one that the process does not survive`, async () => {
  const once = expectedOf(stalls);
  const runs = Array(ROUNDS).fill(Object.keys(once)).flat();
  const findings = await findingsOf(runs, { lanes: runs.length / 2 });
  for (const [run, rules] of Object.entries(once)) {
    const processes = new Set(findings.filter(({ program }) => program === run).map(({ process }) => process));
    expect([run, processes.size]).toEqual([run, ROUNDS * rules.length]);
  }
  expect(rulesByRun(Object.keys(once), findings)).toEqual(once);
  expect(findings.map(({ message }) => message)).toContainEqual(
    expect.stringMatching(/^QP 0x\w+ has waited \d s for a receive on QP 0x\w+\. /),
  );
});

test('the hostile schedule raises no false alarm', async () => {
  // This schedule may take longer than any sleep.
  const isPatient = (run: string) => run.endsWith(':fixed') && !run.startsWith('poll_once_after_a_sleep');
  const correct = Object.entries(expectedOf([...hazards, ...idioms])).filter(([run]) => isPatient(run));
  await expectVerdicts(Object.fromEntries(correct), { lanes: 3, settings: { schedule: 'hostile', seed: '1' } });
});

const underTools = expectedOf(
  [...hazards, ...idioms].filter(([name]) =>
    /^(send_after_read|source_reused|local_key_deregistered|shut_down_with)/.test(name),
  ),
  (variants) => variants.filter((variant) => variant === 'rc' || variant === 'rc+direct'),
);
// Nothing is trapped under these tools, so a doorbell needs time to be noticed.
const PAUSE_MS = 100;

test.each(['address', 'thread'])('a program built with the %s sanitizer is checked', async (sanitizer) => {
  const flags = [`-fsanitize=${sanitizer}`];
  const program = await buildProgram(hazardSources, { compileFlags: ['-O0', '-Wno-tsan', ...flags], linkFlags: flags });
  // The cases leave their devices open.
  await expectVerdicts(underTools, { program, pauseMs: PAUSE_MS, before: ['env', 'LSAN_OPTIONS=detect_leaks=0'] });
});

test('a program under valgrind is checked, and valgrind has nothing to say', async () => {
  await expectVerdicts(underTools, { pauseMs: PAUSE_MS, before: ['valgrind', '--quiet', '--error-exitcode=9'] });
});

test('a program under gdb is checked, and is never stopped', async () => {
  const gdb = ['gdb', '--batch', '--return-child-result', '-ex', 'set follow-fork-mode child', '-ex', 'run', '--args'];
  const program = await buildHazards();
  for (const [run, rules] of Object.entries(underTools).filter(([name]) => name.startsWith('send_after_read'))) {
    await expectVerdicts({ [run]: rules }, { program, pauseMs: PAUSE_MS, before: gdb });
  }
});
