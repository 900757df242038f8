/** The environment that puts a program, and all that it starts, on the software NIC. */
import { createHash, randomBytes } from 'node:crypto';
import { basename, dirname } from 'node:path';
import { EnvironmentError } from '../base/errors.js';

const NAME_BYTES = 16;

/** A name for a fabric or a collector that no other run has. */
export function uniqueName(): string {
  return randomBytes(NAME_BYTES).toString('hex');
}

/** The NIC's name for a fabric that a user has named. Each user has names of their own. */
export function fabricNamed(name: string): string {
  const digest = createHash('sha256').update(`wqekit fabric\0${process.geteuid?.()}\0${name}`).digest();
  return digest.subarray(0, NAME_BYTES).toString('hex');
}

const joined = (...parts: (string | undefined)[]): string => parts.filter(Boolean).join(':');

/** LD_PRELOAD splits at spaces and has no way to quote one, but the search path takes them. */
function preloading(library: string, env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  if (/[:;]/.test(library)) {
    throw new EnvironmentError(`the dynamic loader cannot preload ${library}: move it to a path with no ":" or ";"`);
  }
  if (!library.includes(' ')) return { LD_PRELOAD: joined(env.LD_PRELOAD, library) };
  return {
    LD_PRELOAD: joined(env.LD_PRELOAD, basename(library)),
    LD_LIBRARY_PATH: joined(env.LD_LIBRARY_PATH, dirname(library)),
  };
}

/** Each setting becomes WQEKIT_NIC_<NAME>. One that is undefined keeps what `env` has. */
export function nicEnvironment(
  library: string,
  settings: Readonly<Record<string, string | undefined>>,
  env: NodeJS.ProcessEnv = process.env,
): NodeJS.ProcessEnv {
  const variables = Object.entries(settings)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => [`WQEKIT_NIC_${name.toUpperCase()}`, value]);
  return {
    ...env,
    ...preloading(library, env),
    // Otherwise a program built with AddressSanitizer refuses to start behind a preloaded library.
    ASAN_OPTIONS: joined('verify_asan_link_order=0', env.ASAN_OPTIONS),
    ...Object.fromEntries(variables),
  };
}
