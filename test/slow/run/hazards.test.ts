import { expect, test } from 'vitest';
import {
  buildHazards,
  expectedOf,
  findingsOf,
  hazardSources,
  hazards,
  idioms,
  rulesByRun,
  stalls,
} from '../../run/hazards.js';
import { buildProgram } from '../../support/native.js';

const ROUNDS = 20;

async function expectVerdicts(expected: Record<string, string[]>, options: Parameters<typeof findingsOf>[1]) {
  const runs = Object.keys(expected);
  expect(rulesByRun(runs, await findingsOf(runs, options))).toEqual(expected);
}

test(`each bug is named in ${ROUNDS} runs of ${ROUNDS}, and each twin and idiom is silent in as many`, async () => {
  const expected = expectedOf([...hazards, ...idioms]);
  // With no pause the program races the device, and with one the device is long done.
  for (let round = 0; round < ROUNDS; round++)
    await expectVerdicts(expected, { pauseMs: [40, 0, 0, 1, 3][round === 0 ? 0 : 1 + (round % 4)], lanes: 3 });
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
  const correct = Object.entries(expectedOf([...hazards, ...idioms])).filter(([run]) => run.endsWith(':fixed'));
  await expectVerdicts(Object.fromEntries(correct), { lanes: 3, settings: { schedule: 'hostile', seed: '1' } });
});

const underTools = expectedOf(
  [...hazards, ...idioms].filter(([name]) =>
    /^(send_after_read|source_reused|local_key_deregistered|shut_down|one_buffer)/.test(name),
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
