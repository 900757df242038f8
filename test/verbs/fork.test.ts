import { expect, test } from 'vitest';
import { runNode } from '../support/process.js';

test('under RDMAV_FORK_SAFE a region has whole pages of its own, so children keep their heap', async () => {
  const script = `
    import { spawnSync } from 'node:child_process';
    import { openDevice } from 'wqekit';
    import { addon } from './dist/verbs/native/addon.js';
    const pd = openDevice().allocPd();
    const regions = Array.from({ length: 20 }, () => pd.allocMr(100));
    const pages = new Set(regions.map(({ address }) => address / 4096n));
    // A kernel that copies pinned pages at a fork withholds none.
    const arePagesOwn = !addon().isForkSafe() || (pages.size === 20 && regions.every(({ address }) => address % 4096n === 0n));
    const { byteOffset, buffer } = regions[0].bytes;
    console.log(arePagesOwn, byteOffset, buffer.byteLength, regions.filter(() => spawnSync('true').status !== 0).length);`;
  const { stdout } = await runNode(['--input-type=module', '-e', script], { env: { RDMAV_FORK_SAFE: '1' } });
  expect(stdout).toBe('true 0 100 0\n');
});
