// Encoders in C, through the header that users get, and the long campaigns.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { type Bug, makeEncoder } from '../../../examples/encoders/encoder.js';
import { fuzzEncoder } from '../../../src/fuzz/index.js';
import { compilerCommand } from '../../../src/setup/compiler.js';
import { packageRoot } from '../../../src/setup/paths.js';
import { bugsIn, expectFoundAndShrunk } from '../../fuzz/encoder/planted.js';
import { buildProgram } from '../../support/native.js';
import { jsonLines, mustRun, runCli, scratchFolder } from '../../support/process.js';

const EXAMPLE = 'examples/encoders/encoder.c';
const withHeader = { compileFlags: ['-I', join(packageRoot, 'include')] };
const bugs = bugsIn(readFileSync(join(packageRoot, EXAMPLE), 'utf8'));
const typeScriptBugs = bugsIn(readFileSync(join(packageRoot, 'examples/encoders/encoder.ts'), 'utf8'));
let example: string;

beforeAll(async () => {
  example = await buildProgram([EXAMPLE], withHeader);
});

test.each(bugs)('%s in the C example is found within 5,000 cases, and shrunk', async (bug) => {
  expectFoundAndShrunk(bug, (await fuzzEncoder([example, bug], { cases: 5000, hangTimeout: 60 })).findings);
});

test.each(typeScriptBugs)('%s in the TypeScript example is found within 5,000 cases, and shrunk', async (bug) => {
  expectFoundAndShrunk(bug, (await fuzzEncoder(makeEncoder(bug as Bug), { cases: 5000, hangTimeout: 60 })).findings);
});

test.each(['C', 'TypeScript'])('the sound %s example passes a million cases', async (language) => {
  expect((language === 'C' ? bugs : typeScriptBugs).length).toBeGreaterThanOrEqual(10);
  const encoder = language === 'C' ? [example] : makeEncoder();
  // These are requests that neither skips.
  const supported = { op: ['send', 'write', 'read', 'compareSwap', 'fetchAdd'], transport: 'rc' } as const;
  const { report } = await fuzzEncoder(encoder, { ...supported, cases: 1e6, hangTimeout: 60 });
  expect(report).toMatchObject({ agreed: 1e6, findings: 0 });
  expect((await fuzzEncoder(encoder, { cases: 5000, hangTimeout: 60 })).report.ok).toBe(true);
});

test("libmlx5's own functions pass, also when their bytes are run", async () => {
  const program = await buildProgram(['test/fuzz/encoder/mlx5dv.c'], withHeader);
  const { report, findings } = await fuzzEncoder([program], { cases: 10_000, run: true, hangTimeout: 60 });
  expect(findings).toEqual([]);
  expect(report.agreed).toBeGreaterThan(5000);
  expect(report.executed).toBeGreaterThan(2500);
});

const VECTOR_SUITE = `
#define main unused_main
#include "encoder.c"
#undef main
#include "vectors.h"

int main(void) {
  static struct wqekit_request request;
  int compared = 0;
  for (size_t position = 0; position < WQEKIT_VECTOR_COUNT; position++) {
    uint8_t wqe[WQEKIT_WQE_ROOM] = {0};
    if (!wqekit_parse(wqekit_vectors[position].request, &request)) return 1;
    const int size = encode(&request, wqe);
    if (size == WQEKIT_SKIP || request.transport != WQEKIT_RC) continue;
    if (size != (int)wqekit_vectors[position].size || memcmp(wqe, wqekit_vectors[position].bytes, size) != 0) return 2;
    compared++;
  }
  printf("%d", compared);
  return 0;
}`;

test.each(['c', 'c++'])('a suite in %s checks an encoder against the C table of vectors', async (language) => {
  const cwd = scratchFolder();
  writeFileSync(join(cwd, 'wqekit_encoder.h'), (await runCli(['fuzz', 'header'])).stdout);
  writeFileSync(join(cwd, 'vectors.h'), (await runCli(['vectors', '--format', 'c'])).stdout);
  writeFileSync(join(cwd, 'suite.c'), VECTOR_SUITE);
  const flags = ['-Wall', '-Wextra', '-Wconversion', '-Wno-sign-conversion', '-Werror', '-fsanitize=address,undefined'];
  const includes = ['-I.', '-I', join(packageRoot, 'examples/encoders')];
  await mustRun([...compilerCommand(), ...flags, ...includes, '-x', language, 'suite.c', '-o', 'suite'], { cwd });
  expect(Number((await mustRun(['./suite'], { cwd, env: { ASAN_OPTIONS: 'detect_leaks=0' } })).stdout)).toBeGreaterThan(
    250,
  );
});

test('`wqekit encode` builds the bytes of each vector from its request', async () => {
  const vectors = jsonLines((await runCli(['vectors', '--seed', '3', '--op', 'send,receive,keyList'])).stdout);
  expect(vectors).toHaveLength(1000);
  const { stdout } = await runCli(['encode'], {
    input: vectors.map(({ request }) => JSON.stringify(request)).join('\n'),
  });
  expect(stdout.trim().split('\n')).toEqual(vectors.map(({ hex }) => hex));
});
