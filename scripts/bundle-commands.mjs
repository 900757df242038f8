// Node takes several times longer to load a hundred ES modules than to decode a WQE. So each command that people
// call in loops is also put in one file, which src/cli/launcher.cts runs.
import { createHash } from 'node:crypto';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';

const COMMANDS = ['decode', 'check', 'encode'];
const BUNDLED_PACKAGES = ['commander', 'picocolors', '@exodus/bytes', 'encoding-japanese'];

const licences = BUNDLED_PACKAGES.map((name) => `${name}\n\n${readFileSync(`node_modules/${name}/LICENSE`, 'utf8')}`);

/** main.js loads only the command that its first argument names, so the bundle is never asked for another. */
function onlyWhatRuns(command) {
  function leaveOut({ path }) {
    const isOtherCommand = path.startsWith('./commands/') && path !== `./commands/${command}.js`;
    const isOtherPackage = !path.startsWith('.') && !BUNDLED_PACKAGES.some((name) => path.startsWith(name));
    return isOtherCommand || isOtherPackage || path === '../setup/paths.js' ? { path, external: true } : undefined;
  }
  return { name: 'only-what-runs', setup: (bundler) => bundler.onResolve({ filter: /./ }, leaveOut) };
}

async function bundle(command) {
  const { outputFiles } = await build({
    entryPoints: ['./dist/cli/main.js'],
    bundle: true,
    write: false,
    format: 'cjs',
    platform: 'node',
    supported: { 'dynamic-import': false },
    plugins: [onlyWhatRuns(command)],
  });
  const code = outputFiles[0].text.replace(/^#!.*\n/, '');
  const digest = createHash('sha256').update(code).digest('hex').slice(0, 16);
  const notice = `/* This file includes:\n\n${licences.join('\n')}*/\n`;
  writeFileSync(`dist/cli/${command}.bundle.cjs`, `// ${digest}\n'use strict';\n${code}${notice}`);
}

rmSync('build/code-cache', { recursive: true, force: true });
await Promise.all(COMMANDS.map(bundle));
