// test/slow/run/hazards.test.ts runs every variant, many times over, and with long pauses.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runCli, scratchFolder } from '../support/process.js';
import { buildHazards, expectedOf, findingsOf, hazards, idioms, rulesByRun } from './hazards.js';

test('each bug is named, and its corrected twin and each idiom are silent', async () => {
  const expected = expectedOf([...hazards, ...idioms], (variants) => variants.slice(0, 1));
  const runs = Object.keys(expected);
  expect(rulesByRun(runs, await findingsOf(runs, { lanes: 2 }))).toEqual(expected);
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
