import { closeSync, openSync, writeFileSync } from 'node:fs';
import { getSystemErrorMap } from 'node:util';
import { InputError } from '../base/errors.js';

/** A trace or a report. It is opened before the command starts, so that a bad path costs no run. */
export class OutputFile {
  /** Why it is not whole, if it is not. */
  problem: string | undefined;
  readonly #file: number;

  constructor(
    private readonly kind: 'trace' | 'report',
    private readonly path: string,
  ) {
    try {
      this.#file = openSync(path, 'w');
    } catch (error) {
      throw new InputError(this.#describe(error));
    }
  }

  write(text: string): void {
    try {
      if (this.problem === undefined) writeFileSync(this.#file, text);
    } catch (error) {
      this.problem = this.#describe(error);
    }
  }

  close(): void {
    closeSync(this.#file);
  }

  #describe(error: unknown): string {
    const { errno = 0, message } = error as NodeJS.ErrnoException;
    return `cannot write the ${this.kind} to ${this.path}: ${getSystemErrorMap().get(errno)?.[1] ?? message}`;
  }
}
