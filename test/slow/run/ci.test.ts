// The reports against their formats' own schemas, and the recipes of docs/guide/ci.md.
import { copyFileSync, existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { packageRoot } from '../../../src/setup/paths.js';
import { buildWhere, frameAt } from '../../run/support.js';
import { envWithCommand, mustRun, runCli, runProgram, scratchFolder } from '../../support/process.js';

const recipes = join(packageRoot, 'examples/ci');
const AWKWARD = '<a href="x">&amp; ]]> {0} [link](1) \x1b[31m é';

function schemaFile(path: string) {
  const file = join(packageRoot, 'build/schemas/node_modules', path);
  if (!existsSync(file)) throw new Error(`${file} is missing: .ci/run has the command that installs it`);
  return file;
}

async function report(ending: string, flags: string[], way: string) {
  const folder = scratchFolder();
  const [program, file] = [join(folder, "<b>&'{0}"), join(folder, `report.${ending}`)];
  copyFileSync(await buildWhere(), program);
  await runCli(['run', ...flags, '--report', file, program, way, AWKWARD]);
  return file;
}

const RUNS = [
  [['--where'], 'old-key', 1],
  [[], 'both', 1],
  [[], 'warning', 0],
  [['--fail-on', 'warning'], 'warning', 1],
  [['--min-wqes', '9'], 'sound', 1],
  [[], 'sound', 0],
] as const;

test.each(RUNS)("a JUnit report is valid, and holds users' text as text: %j %s", async (flags, way, failures) => {
  const file = await report('xml', [...flags], way);
  await mustRun([
    'xmllint',
    '--noout',
    '--schema',
    schemaFile('mocha-junit-reporter/test/resources/jenkins-junit.xsd'),
    file,
  ]);
  const read = async (path: string) => (await mustRun(['xmllint', '--xpath', path, file])).stdout.trimEnd();
  expect([await read('count(//failure)'), await read('string(//testsuite/@failures)')]).toEqual([
    `${failures}`,
    `${failures}`,
  ]);
  expect(await read('string(//testcase[1]/@name)')).toContain(`<b>&'{0} ${way} ${AWKWARD.replace('\x1b', '\ufffd')}`);
});

test.each(RUNS)('a SARIF report is valid: %j %s', async (flags, way) => {
  const Ajv = createRequire(import.meta.url)(schemaFile('ajv'));
  const schema = readFileSync(schemaFile('@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json'), 'utf8');
  const draft4 = JSON.parse(readFileSync(schemaFile('ajv/lib/refs/json-schema-draft-04.json'), 'utf8'));
  const isValid = new Ajv({ schemaId: 'auto' }).addMetaSchema(draft4).compile(JSON.parse(schema));
  const log = JSON.parse(readFileSync(await report('sarif', [...flags], way), 'utf8'));
  expect(isValid(log), JSON.stringify(isValid.errors)).toBe(true);
  expect(log.runs[0].results).toHaveLength(way === 'sound' ? 0 : 1);
});

test("a SARIF result is placed on the guilty line, by the file's path from the working directory", async () => {
  const [result] = JSON.parse(readFileSync(await report('sarif', ['--where'], 'old-key'), 'utf8')).runs[0].results;
  expect(result.locations[0].physicalLocation).toEqual({
    artifactLocation: { uri: 'test/run/programs/where.c' },
    region: { startLine: frameAt('', 'post_send').line },
  });
  expect(result.stacks).toHaveLength(3);
  expect(result.message.text).toContain("<b>&'{{0}}");
});

test('under ctest, a finding fails the test that caused it', async () => {
  const options = { cwd: scratchFolder(), env: envWithCommand() };
  await mustRun(['cmake', recipes], options);
  await mustRun(['cmake', '--build', '.'], options);
  const { stdout } = await runProgram(['ctest', '--output-on-failure'], options);
  expect(stdout).toMatch(/sound \.+ +Passed.*planted-bug \.+\*+Failed.*own-ring\.c:\d+.*error bad-lkey/s);
});

test('and so it does under pytest', async () => {
  const env = { ...envWithCommand(), PYTHONDONTWRITEBYTECODE: '1', PYTEST_ADDOPTS: '-p no:cacheprovider' };
  const { stdout } = await runProgram(['/usr/bin/python3', '-m', 'pytest', '-v'], { cwd: recipes, env });
  expect(stdout).toMatch(/test_sound PASSED.*test_planted_bug FAILED.*own-ring\.c:\d+.*error bad-lkey/s);
});
