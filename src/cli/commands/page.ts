import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Command } from 'commander';
import { EnvironmentError, InputError } from '../../base/errors.js';
import { packageRoot } from '../../setup/paths.js';
import { printLine } from '../output.js';

const PAGE_NAME = 'wqekit.html';
/** What tells an older copy of the page, which may be replaced, from a file of the user's. */
const SIGNATURE = '<title>wqekit:';

const HELP = `
The page is one HTML file that decodes logs in the browser. It works from
file:// and sends nothing anywhere.

Examples:
  wqekit page                  write ./${PAGE_NAME}
  wqekit page ~/Desktop        write it into that folder
  wqekit page - > tool.html    print it`;

function readPage(): string {
  try {
    return readFileSync(join(packageRoot, 'dist', PAGE_NAME), 'utf8');
  } catch {
    throw new EnvironmentError('the page has not been built; run `npm run build`');
  }
}

function writePage(file: string, force: boolean): string {
  const page = readPage();
  try {
    const target = resolve(statSync(file, { throwIfNoEntry: false })?.isDirectory() ? join(file, PAGE_NAME) : file);
    const existing = statSync(target, { throwIfNoEntry: false });
    const isAnotherFile = existing?.isFile() && existing.size > 0 && !readFileSync(target).includes(SIGNATURE);
    if (isAnotherFile && !force) throw new InputError(`${target} exists and is not this page; --force replaces it`);
    writeFileSync(target, page);
    return target;
  } catch (error) {
    throw error instanceof InputError ? error : new InputError(`cannot write the page: ${(error as Error).message}`);
  }
}

export function register(program: Command): void {
  program
    .command('page')
    .description('write the offline page that decodes logs in a browser')
    .argument('[file]', 'a file or a folder, or - for standard output', PAGE_NAME)
    .option('--force', 'replace a file that is not an earlier copy of the page')
    .addHelpText('after', HELP)
    .action((file: string, { force = false }: { force?: boolean }) => {
      if (file === '-') process.stdout.write(readPage());
      else printLine(pathToFileURL(writePage(file, force)).href);
    });
}
