// What the build, lint and bootstrap scripts share.
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('..', import.meta.url));

/** Runs a program in the project's folder, and says whether it succeeded. */
export function succeeds(program, args, options = {}) {
  const { status, error } = spawnSync(program, args, { cwd: root, stdio: 'inherit', ...options });
  if (error) console.error(`cannot run ${program}: ${error.message}`);
  return status === 0;
}

export function runNodeOrExit(script, ...args) {
  if (!succeeds(process.execPath, [join(root, script), ...args])) process.exit(1);
}
