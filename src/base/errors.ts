/** A file or text that cannot be read as what it should be. The command line exits with 2. */
export class InputError extends Error {
  override readonly name: string = 'InputError';
}

/** The machine, a library or the device is at fault, not the caller. The command line exits with 3. */
export class EnvironmentError extends Error {
  override readonly name: string = 'EnvironmentError';
}
