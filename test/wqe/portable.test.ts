import { runInNewContext } from 'node:vm';
import { build } from 'esbuild';
import { expect, test } from 'vitest';
import { send } from './rules/case.js';

test('wqekit/wqe runs with no Node module, no Buffer and no SharedArrayBuffer, as in a page on file://', async () => {
  const { outputFiles } = await build({
    entryPoints: ['src/wqe/index.ts'],
    bundle: true,
    platform: 'browser',
    globalName: 'kit',
    write: false,
  });
  const program = `delete globalThis.SharedArrayBuffer; ${outputFiles[0].text};
    const built = kit.wqe.send({ qpn: 0x1a4, signaled: true, data: [{ address: 0x7f0012340000n, length: 64, lkey: 0x1234 }] });
    [built.hex, kit.validate(built, { qpn: 1 }).findings[0].rule].join()`;
  expect(runInNewContext(program, { atob })).toBe(`${send.hex},qpn-mismatch`);
});
