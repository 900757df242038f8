// Checks all code, or the paths given: Biome, clang-format and ShellCheck. With --write, mends what it can.
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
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

const biome = ['node_modules/@biomejs/biome/bin/biome', 'check', '--error-on-warnings', '--no-errors-on-unmatched'];
const results = [
  succeeds(process.execPath, [...biome, ...(write ? ['--write'] : []), ...paths]),
  check('clang-format', write ? ['-i'] : ['--dry-run', '--Werror'], /\.(c|cpp|h|hpp)$/),
  check('shellcheck', [], /\.sh$|^\.ci\/run$/),
];
process.exit(results.every(Boolean) ? 0 : 1);
