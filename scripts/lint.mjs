// Checks all code, or the paths given: Biome, the layers, clang-format and ShellCheck. With --write, mends what it can.
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { layerFaults, readLayers } from './layers.mjs';
import { root, succeeds } from './tools.mjs';

const write = process.argv.includes('--write');
const paths = process.argv.slice(2).filter((argument) => argument !== '--write');
const files = execFileSync('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard', '--', ...paths], {
  cwd: root,
  encoding: 'utf8',
})
  .split('\0')
  .filter((file) => existsSync(join(root, file)) && !file.includes('fixtures/'));

function check(program, flags, pattern) {
  const chosen = files.filter((file) => pattern.test(file));
  return chosen.length === 0 || succeeds(program, [...flags, ...chosen]);
}

function keepsLayers() {
  const read = (file) => readFileSync(join(root, file), 'utf8');
  const layers = readLayers(read('docs/contributing/architecture.md'));
  const sources = files.filter((file) => /^src\/.*\.c?ts$/.test(file));
  const faults = sources.flatMap((file) => layerFaults(layers, file, read(file)));
  for (const fault of faults) console.error(fault);
  return faults.length === 0;
}

const biome = ['node_modules/@biomejs/biome/bin/biome', 'check', '--error-on-warnings', '--no-errors-on-unmatched'];
const results = [
  succeeds(process.execPath, [...biome, ...(write ? ['--write'] : []), ...paths]),
  keepsLayers(),
  check('clang-format', write ? ['-i'] : ['--dry-run', '--Werror'], /\.(c|cpp|h|hpp)$/),
  check('shellcheck', [], /\.sh$|^\.ci\/run$/),
];
process.exit(results.every(Boolean) ? 0 : 1);
