import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';

/** Whether a program could not be started because there is none of that name. */
export function isMissingProgram(program: string, errorCode: unknown, path = process.env.PATH ?? ''): boolean {
  if (errorCode === 'ENOENT') return true;
  // The search also ends in EACCES when it merely passed a folder that we may not enter, as is common after `su`.
  if (errorCode !== 'EACCES' || program.includes('/')) return false;
  return !path.split(delimiter).some((folder) => existsSync(join(folder, program)));
}
