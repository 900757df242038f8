// Takes a fresh clone to a built one. Its arguments go to build.mjs.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { root, runNodeOrExit, succeeds } from './tools.mjs';

if (!existsSync(join(root, 'node_modules', 'assemblyscript'))) {
  // These flags undo what an outer npm may have put in the environment, as `npm install -g GIT_URL` does.
  const flags = ['--ignore-scripts', '--include=dev', '--global=false', '--dry-run=false', `--prefix=${root}`];
  // Standard output stays free for the command that was asked for, such as `npm pack --json`.
  const options = { stdio: ['ignore', 2, 2], shell: process.platform === 'win32' };
  if (!succeeds('npm', ['ci', ...flags], options)) process.exit(1);
}
runNodeOrExit('scripts/build.mjs', ...process.argv.slice(2));
