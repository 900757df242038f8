import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { packageRoot } from '../../../src/setup/paths.js';
import { envWithCommand, isolated, mustRun, runNode, runProgram, scratchFolder } from '../../support/process.js';
import { AFTER_RPINGS_OWN_RACE } from '../run/client-and-server.js';

const docs = readdirSync(join(packageRoot, 'docs'), { recursive: true }).map((name) => `docs/${name}`);
const pages = ['README.md', ...docs.filter((page) => page.endsWith('.md'))];
const textOf = (page: string) => readFileSync(join(packageRoot, page), 'utf8');

function blocks(language: string) {
  return pages.flatMap((page) =>
    [...textOf(page).matchAll(new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, 'gms'))].map((match) => {
      const line = match.input.slice(0, match.index).split('\n').length;
      return { place: `${page}:${line}`, name: `${page.replace(/\W/g, '-')}-${line}`, code: match[1] };
    }),
  );
}

// Inside the package, so that 'wqekit' resolves through its own exports.
const folder = join(packageRoot, 'build/doc-examples');

describe('TypeScript in the docs', () => {
  beforeAll(async () => {
    rmSync(folder, { recursive: true, force: true });
    mkdirSync(folder, { recursive: true });
    for (const { name, code } of blocks('ts')) writeFileSync(join(folder, `${name}.ts`), code);
    const compilerOptions = { strict: true, target: 'es2022', module: 'nodenext', types: ['node'], rootDir: '.' };
    writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify({ compilerOptions }));
    await mustRun(['npx', 'tsc', '-p', folder]);
  });

  const isTest = ({ code }) => code.includes("'wqekit/vitest'");

  test('the vitest files pass', async () => {
    const include = blocks('ts')
      .filter(isTest)
      .map(({ name }) => `${name}.js`);
    writeFileSync(join(folder, 'vitest.config.mjs'), `export default ${JSON.stringify({ test: { include } })};`);
    const { stdout } = await mustRun(['npx', 'vitest', 'run', '--root', folder, '--testTimeout', '60000'], {
      env: { NO_COLOR: '1' },
    });
    expect(stdout).toContain(`Test Files  ${include.length} passed`);
  });

  test.each(blocks('ts').filter((block) => !isTest(block)))('$place runs', async ({ name }) => {
    expect(await runNode([join(folder, `${name}.js`)], { cwd: scratchFolder() })).toMatchObject({ status: 0 });
  });
});

describe('shell commands in the docs', () => {
  // `npm start` and `npm test` are what the install tests and CI itself run.
  const commands = blocks('sh').filter(({ code }) => !code.startsWith('npm '));

  test.each(commands)('$place runs', AFTER_RPINGS_OWN_RACE, async ({ code }) => {
    const env = envWithCommand();
    const { status, stdout, stderr } = await runProgram(isolated(['bash', '-e', '-c', code]), {
      cwd: scratchFolder(),
      env,
    });
    expect(status, stdout + stderr).toBe(0);
  });
});

test.each(readdirSync(join(packageRoot, 'examples')).filter((name) => name.endsWith('.mjs')))(
  'examples/%s runs',
  async (name) => {
    const result = await runNode([join(packageRoot, 'examples', name)], { cwd: scratchFolder() });
    expect(result).toMatchObject({ status: 0 });
    expect(result.stdout).not.toBe('');
  },
);

test('links between the docs lead somewhere, and the README lists every page', () => {
  const targetsOf = (page: string) =>
    [...textOf(page).matchAll(/\]\((?!https?:|#)([^)#]+)/g)].map(([, target]) => join(page, '..', target));
  const broken = pages.flatMap(targetsOf).filter((target) => !existsSync(join(packageRoot, target)));
  expect(broken).toEqual([]);
  expect(targetsOf('README.md')).toEqual(expect.arrayContaining(pages.slice(1)));
});
