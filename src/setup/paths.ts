import { createHash } from 'node:crypto';
import { accessSync, constants, existsSync, readFileSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, isAbsolute, join } from 'node:path';
import { fileURLToPath } from 'node:url';

function findPackageRoot(): string {
  let folder = dirname(fileURLToPath(import.meta.url));
  while (!existsSync(join(folder, 'package.json')) && folder !== dirname(folder)) folder = dirname(folder);
  return folder;
}

export const packageRoot: string = findPackageRoot();

export function packageVersion(): string {
  return (JSON.parse(readFileSync(join(packageRoot, 'package.json'), 'utf8')) as { version: string }).version;
}

/** Named for this very installation, so that a reinstall never finds an older build. */
function cachedBuildRoot(): string {
  const configured = process.env.XDG_CACHE_HOME;
  const cache = configured && isAbsolute(configured) ? configured : join(homedir(), '.cache');
  const installedAt = statSync(join(packageRoot, 'package.json')).mtimeMs;
  const installation = createHash('sha256').update(`${packageRoot}\0${installedAt}`).digest('hex').slice(0, 12);
  return join(cache, 'wqekit', `${packageVersion()}-${installation}`);
}

function isWritable(folder: string): boolean {
  try {
    accessSync(folder, constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

const localBuildRoot = join(packageRoot, 'build');

/** Where native code is built: in the package, or in the user's cache when the package is read-only. */
export function writableBuildRoot(): string {
  return isWritable(existsSync(localBuildRoot) ? localBuildRoot : packageRoot) ? localBuildRoot : cachedBuildRoot();
}

/** Where a finished build may be, best first. Another user may have built it in the package. */
export function buildRoots(): string[] {
  return [...new Set([writableBuildRoot(), localBuildRoot])];
}
