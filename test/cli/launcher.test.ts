import { cpSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { packageRoot } from '../../src/setup/paths.js';
import { runNode, scratchFolder } from '../support/process.js';

const input = '0000000a 0001a402 00000008 00000000 00000200 00001234 00007f00 12340000';

/** Only the launcher and one bundle, so that nothing else can be what ran. */
function loneBundle() {
  const root = scratchFolder();
  for (const file of ['dist/cli/launcher.cjs', 'dist/cli/decode.bundle.cjs'])
    cpSync(join(packageRoot, file), join(root, file));
  return { root, decode: () => runNode([join(root, 'dist/cli/launcher.cjs'), 'decode'], { input }) };
}

test('a bundled command prints what its modules print, before and after its code is cached', async () => {
  const expected = await runNode(['dist/cli/main.js', 'decode'], { input });
  expect(expected.stdout).toContain('lkey');
  const { root, decode } = loneBundle();
  expect(await decode()).toEqual(expected);
  const cached = readdirSync(join(root, 'build/code-cache'));
  expect(cached).toHaveLength(1);
  expect(await decode()).toEqual(expected);
  writeFileSync(join(root, 'build/code-cache', cached[0]), 'not code');
  expect(await decode()).toEqual(expected);
});

test('it runs where no cache can be written', async () => {
  const { root, decode } = loneBundle();
  writeFileSync(join(root, 'build'), '');
  expect(await decode()).toMatchObject({ status: 0, stderr: '', stdout: expect.stringContaining('lkey') });
});
