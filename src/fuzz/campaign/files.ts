// Writes a campaign's files so that a kill or a full disk loses nothing that was saved.
import {
  appendFileSync,
  closeSync,
  fsyncSync,
  mkdirSync,
  openSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { dirname } from 'node:path';
import { EnvironmentError, InputError } from '../../base/errors.js';
import { decodeText } from '../../input/text.js';

const MAX_FILE_BYTES = 256 << 20;

function writing(path: string, write: () => void): void {
  try {
    mkdirSync(dirname(path), { recursive: true });
    write();
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    const reason =
      code === 'ENOSPC' || code === 'EDQUOT'
        ? 'the disk is full. What was saved is intact, and the campaign can be resumed'
        : message;
    throw new EnvironmentError(`cannot write ${path}: ${reason}`, { cause: error });
  }
}

/** Whatever happens meanwhile, the file is either as it was or as given. */
export function saveJson(path: string, value: unknown): void {
  const partial = `${path}.${process.pid}.partial`;
  writing(path, () => {
    const descriptor = openSync(partial, 'w');
    try {
      writeFileSync(descriptor, `${JSON.stringify(value, undefined, 2)}\n`);
      fsyncSync(descriptor);
      renameSync(partial, path);
    } finally {
      closeSync(descriptor);
      rmSync(partial, { force: true });
    }
  });
}

/** Starts on a new line, so that a line which a kill cut short spoils no other. */
export function appendJsonLines(path: string, values: readonly unknown[]): void {
  if (values.length > 0)
    writing(path, () => appendFileSync(path, values.map((value) => `\n${JSON.stringify(value)}`).join('')));
}

export function readTextFile(path: string): string {
  try {
    if (statSync(path).size > MAX_FILE_BYTES) throw new RangeError(`it is larger than ${MAX_FILE_BYTES} bytes`);
    return decodeText(readFileSync(path));
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    throw new InputError(`cannot read ${path}: ${code === 'ENOENT' ? 'there is no such file' : message}`);
  }
}
