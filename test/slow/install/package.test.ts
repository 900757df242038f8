import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { packageRoot } from '../../../src/setup/paths.js';
import { jsonLines, mustRun, runNode, runProgram } from '../../support/process.js';

const scratch = mkdtempSync(join(tmpdir(), 'wqekit-install-'));
// The three installs compile the same files, so the cache makes two of them quick. It starts empty.
const env = {
  CXX: 'ccache g++',
  CCACHE_DIR: join(scratch, 'ccache'),
  CCACHE_BASEDIR: scratch,
  CCACHE_NOHASHDIR: '1',
  CCACHE_SLOPPINESS: 'pch_defines,time_macros,include_file_mtime,include_file_ctime',
};
const timeoutMs = 590_000;
let tarball: string;

beforeAll(async () => {
  const { stdout } = await mustRun(['npm', 'pack', '--silent', '--pack-destination', scratch]);
  tarball = join(scratch, stdout.trim());
});

afterAll(() => rmSync(scratch, { recursive: true, force: true }));

async function install(name: string, ...args: string[]) {
  const cwd = join(scratch, name);
  mkdirSync(cwd);
  writeFileSync(join(cwd, 'package.json'), '{ "type": "module" }');
  await mustRun(['npm', 'install', '--prefer-offline', ...args], { cwd, env, timeoutMs });
  return cwd;
}

async function expectTraffic(cwd: string) {
  const { stdout, stderr } = await mustRun(['npx', 'wqekit', 'traffic', '--json'], { cwd, env, timeoutMs });
  expect(jsonLines(stdout).at(-1)).toMatchObject({ simulated: true, raw: 500, regular: 500, mismatches: 0 });
  return stderr;
}

const TYPED_PROGRAM = `
import { openDevice } from 'wqekit';
import { validate, wqe } from 'wqekit/wqe';
export * as dump from 'wqekit/dump';
export * as fuzz from 'wqekit/fuzz';
export * as arbitraries from 'wqekit/arbitraries';
using device = openDevice();
export const rules: string[] = validate(wqe.send({ qpn: 1 })).findings.map(({ rule }) => rule + device.name);
// @ts-expect-error: this would pass unnoticed if the types were not found
export const misuse = () => wqe.send({ qpn: 'one' });
`;

async function expectTypes(cwd: string) {
  writeFileSync(join(cwd, 'typed.ts'), TYPED_PROGRAM);
  const tsc = join(packageRoot, 'node_modules/typescript/bin/tsc');
  const flags = ['--strict', '--target', 'es2022', '--module', 'nodenext'];
  expect(await runNode([tsc, ...flags, 'typed.ts'], { cwd })).toMatchObject({ status: 0, stdout: '' });
  expect(await runNode(['typed.js'], { cwd })).toMatchObject({ status: 0, stderr: '' });
}

/** vitest is only an optional peer, so it comes when the project asks for it. */
async function expectTrafficTest(cwd: string) {
  expect(existsSync(join(cwd, 'node_modules/vitest'))).toBe(false);
  const { version } = JSON.parse(readFileSync(join(packageRoot, 'node_modules/vitest/package.json'), 'utf8'));
  await mustRun(['npm', 'install', '--prefer-offline', '--save-dev', `vitest@${version}`], { cwd, env, timeoutMs });
  const source = readFileSync(join(cwd, 'node_modules/wqekit/examples/traffic.test.ts'), 'utf8');
  expect(source.trimEnd().split('\n').length).toBeLessThan(25);
  writeFileSync(join(cwd, 'traffic.test.ts'), source);
  const { stdout } = await mustRun(['npx', 'vitest', 'run'], { cwd, env: { NO_COLOR: '1' } });
  expect(stdout).toMatch(/Tests +1 passed/);
}

test('the tarball installs ready to use', async () => {
  const cwd = await install('tarball', tarball);
  expect(await expectTraffic(cwd)).toBe('');
  await expectTypes(cwd);
  await mustRun(['npx', 'wqekit', 'page', 'page.html'], { cwd });
  expect(existsSync(join(cwd, 'page.html'))).toBe(true);
  await expectTrafficTest(cwd);
});

test('a git URL installs ready to use', async () => {
  const cwd = await install('git', `git+file://${packageRoot}`);
  expect(await expectTraffic(cwd)).toBe('');
  await expectTypes(cwd);
});

test('without install scripts, the codec works at once and the first traffic finishes the set-up', async () => {
  const cwd = await install('no-scripts', '--ignore-scripts', tarball);
  const noCompiler = { cwd, env: { CXX: 'no-such-compiler' } };

  const input = '0000000a 0001a402 00000008 00000000 00000200 00001234 00007f00 12340000';
  const decoded = await mustRun(['npx', 'wqekit', 'decode', '--json'], { ...noCompiler, input });
  expect(jsonLines(decoded.stdout)).toMatchObject([{ kind: 'wqe', opcode: 0x0a, qpn: 0x1a4 }]);

  const library = await runNode(['--input-type=module', '-e', "(await import('wqekit')).openDevice()"], { cwd });
  expect(library.stderr).toContain('wqekit setup');

  const refused = await runProgram(['npx', 'wqekit', 'traffic'], noCompiler);
  expect(refused).toMatchObject({ status: 3, stderr: expect.stringContaining('Install a C++17 compiler') });

  expect(await expectTraffic(cwd)).toContain('finishing the set-up on first use');
  expect(await expectTraffic(cwd)).toBe('');
});
