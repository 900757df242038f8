import { beforeAll, describe, expect, test } from 'vitest';
import { artifactNames, nativeFolderIn, type Sanitizer } from '../../../src/setup/artifacts.js';
import { isUpToDate, runStep } from '../../../src/setup/compiler.js';
import { withLock } from '../../../src/setup/lock.js';
import { writableBuildRoot } from '../../../src/setup/paths.js';
import { compileAll } from '../../../src/setup/precompiled.js';
import { locateRdmaCore } from '../../../src/setup/rdma-core.js';
import { nativeTargets } from '../../../src/setup/targets.js';
import { buildScenarios, scenarios } from '../../nic/scenarios.js';
import { rdmaCore65Env } from '../../support/native.js';
import { runProgram } from '../../support/process.js';

const ignore = () => {};

/** Leaves out the addon, which is slow to compile and which the scenarios do not load. */
async function buildNic(sanitizer: Sanitizer) {
  const root = writableBuildRoot();
  const folder = nativeFolderIn(root, sanitizer);
  const targets = nativeTargets(folder, await locateRdmaCore(root, ignore), sanitizer).filter(({ link }) =>
    [artifactNames.nic, artifactNames.preload].some((name) => link.output.endsWith(name)),
  );
  await withLock(`${folder}.lock`, async () => {
    await compileAll(
      targets.flatMap(({ objects }) => objects).filter((step) => !isUpToDate(step)),
      folder,
      ignore,
    );
    for (const { link } of targets) if (!isUpToDate(link)) await runStep(link);
  });
}

async function expectClean(command: string[], env = {}, timeoutMs = 60_000) {
  const { status, signal, stderr } = await runProgram(command, { env, timeoutMs });
  expect({ status, signal }, stderr).toEqual({ status: 0, signal: null });
  expect(stderr).not.toMatch(/Sanitizer|runtime error/);
}

// The address build has the undefined-behaviour sanitizer too.
describe.each(['address', 'thread'] as const)('under the %s sanitizer', (sanitizer) => {
  let program: string;
  beforeAll(async () => {
    await buildNic(sanitizer);
    program = await buildScenarios(sanitizer);
  });

  test.each(scenarios)('%s', (name) => expectClean([program, name]));
});

describe('with no sanitizer', () => {
  let program: string;
  beforeAll(async () => {
    program = await buildScenarios();
  });

  test.each(scenarios)('%s on rdma-core 65', (name) => expectClean([program, name], rdmaCore65Env()));

  test('it makes as many regions and domains as it advertises', () =>
    expectClean([program, 'slow_makes_as_many_objects_as_it_advertises'], {}, 300_000));

  test('ten thousand rounds of every kind of object leak nothing', () =>
    expectClean([program, 'slow_leaks_nothing_in_10000_rounds'], {}, 300_000));
});
