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

/** We only ask this package for a charset's name. Its converters and their tables would be built at every start. */
const withoutConverters = {
  name: 'without-converters',
  setup: (bundler) =>
    bundler.onLoad({ filter: /encoding-japanese.src.+-(table|convert)\.js$/ }, () => ({ contents: '' })),
};

async function bundle(command) {
  const { outputFiles } = await build({
    entryPoints: ['./dist/cli/main.js'],
    bundle: true,
    write: false,
    format: 'cjs',
    platform: 'node',
    minifyWhitespace: true,
    legalComments: 'none',
    supported: { 'dynamic-import': false },
    plugins: [onlyWhatRuns(command), withoutConverters],
  });
  // One character that is not ASCII would make V8 hold the whole source in two bytes to each. esbuild escapes all but
  // those of regular expressions.
  const escaped = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  const code = outputFiles[0].text.replace(/^#!.*\n/, '').replace(/[\x80-\uffff]/g, escaped);
  const digest = createHash('sha256').update(code).digest('hex').slice(0, 16);
  const notice = `/* This file includes:\n\n${licences.join('\n')}*/\n`;
  writeFileSync(`dist/cli/${command}.bundle.cjs`, `// ${digest}\n'use strict';\n${code}${notice}`);
}

rmSync('build/code-cache', { recursive: true, force: true });
await Promise.all(COMMANDS.map(bundle));
