import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { buildWhere, frameAt, reportOf } from '../../run/support.js';
import { mustRun, runCli, scratchFolder } from '../../support/process.js';

const where = async (...args: string[]) => reportOf(['--where', await buildWhere(), ...args]);

test('a post through libmlx5 is traced to its line and its callers, and to nothing of the libraries', async () => {
  const { findings, stderr, status } = await where('post_send');
  const stack = [frameAt('write_with_post_send', 'post_send'), frameAt('main', 'main')];
  expect(findings).toMatchObject([{ rule: 'bad-lkey', stack }]);
  expect(stderr).toContain(`\n    at write_with_post_send (${stack[0].file}:${stack[0].line})\n    at main (`);
  expect(status).toBe(1);
});

test('so is a batch', async () => {
  expect((await where('wr_complete')).findings[0].stack[0]).toMatchObject(frameAt('write_with_batch', 'wr_complete'));
});

test.each(['word', 'vector', 'halves', 'memcpy', 'exchange'])(
  "a program's own doorbell is traced, stored as: %s",
  async (form) => {
    const { findings } = await where('own-ring', form);
    expect(findings).toMatchObject([{ rule: 'bad-lkey', count: 1 }]);
    expect(findings[0].stack.slice(0, 2)).toMatchObject([frameAt('ring', form), frameAt('write_own_ring', 'ring')]);
  },
);

test.each(['word', 'exchange'])('the thread is named, even one that blocks every signal: %s', async (form) => {
  const { findings, stdout } = await where('thread', form);
  expect(findings[0].thread).toEqual({ id: Number.parseInt(stdout, 10), name: 'poster' });
  expect(findings[0].stack.map((frame) => frame.function)).toEqual(['ring', 'write_own_ring', 'worker']);
});

test("the program's own fault handler gets its faults, and none of the doorbell's", async () => {
  const { findings, status } = await where('handler', 'word');
  expect(findings[0].stack[0]).toMatchObject(frameAt('ring', 'word'));
  expect(status).toBe(11);
});

test('a finding about a key says where it was registered and deregistered', async () => {
  const { findings, stderr } = await where('old-key');
  expect(findings[0].registered[0]).toMatchObject(frameAt('register_buffer', 'register'));
  expect(findings[0].deregistered[0]).toMatchObject(frameAt('use_old_key', 'deregister'));
  expect(stderr).toMatch(/key 0x\w+ was deregistered by thread \d+ \(where\):\n {4}at use_old_key /);
});

test('and so does one about a key that was deregistered in flight', async () => {
  const { findings } = await where('in-flight');
  expect(findings).toMatchObject([{ rule: 'key-in-flight' }]);
  expect(findings[0].deregistered[0]).toMatchObject(frameAt('deregister_in_flight', 'too soon'));
});

test('one fault from two places is two findings, each with its own repeats', async () => {
  const { findings } = await where('both');
  const callers = findings.map(({ stack, count }) => [stack[1].function, count]);
  expect(callers).toEqual([
    ['deliberate_mistake', 3],
    ['main', 1],
  ]);
});

test('with no symbols, or no symbolizer, a frame is its module and offset, whatever the path', async () => {
  const folder = scratchFolder();
  const copy = join(folder, 'für "100%" \\ so');
  copyFileSync(await buildWhere(), copy);
  const withoutTools = await reportOf(['--where', copy, 'post_send'], { env: { PATH: folder } });
  await mustRun(['strip', copy]);
  const stripped = await reportOf(['--where', copy, 'post_send']);
  for (const { findings, stderr } of [withoutTools, stripped]) {
    const [{ module, offset, ...symbols }] = findings[0].stack;
    expect([module, symbols]).toEqual([copy, {}]);
    expect(stderr).toContain(`at für "100%" \\ so+${offset}\n`);
    const { stdout } = await mustRun(['addr2line', '-fie', await buildWhere(), offset]);
    expect(stdout).toContain('write_with_post_send');
  }
});

test('--stop-on-finding ends the program at the guilty post, and leaves a sound one alone', async () => {
  const cwd = scratchFolder();
  const stopped = await runCli(['run', '--stop-on-finding', await buildWhere(), 'post_send'], { cwd });
  expect(stopped).toMatchObject({ signal: 'SIGTRAP', stdout: '', stderr: expect.stringContaining('error bad-lkey') });
  const sound = await runCli(['run', '--stop-on-finding', await buildWhere(), 'sound'], { cwd });
  expect(sound).toMatchObject({ status: 0, stdout: 'went on\n' });
});
