/** Receives what the NIC sees in each process of a run. */
import { getSystemErrorName } from 'node:util';
import { EnvironmentError } from '../base/errors.js';
import { uniqueName } from './environment.js';
import { launcher } from './native.js';
import { RecordReader } from './records.js';
import type { TapListener } from './tap-listener.js';

const BUSY_INTERVAL_MS = 1;
const IDLE_INTERVAL_MS = 16;

export class Tap {
  /** For the NIC's `tap` setting. */
  readonly name = uniqueName();
  readonly #reader: RecordReader;
  #interval = BUSY_INTERVAL_MS;
  #isOpen = true;

  constructor(listeners: readonly TapListener[]) {
    this.#reader = new RecordReader((buffer) => launcher().collect(buffer), listeners);
    const errno = launcher().startCollecting(this.name);
    if (errno !== 0) throw new EnvironmentError(`cannot open a Unix socket: ${getSystemErrorName(-errno)}`);
    setImmediate(this.#poll);
  }

  /** Why some records were lost, if any were. */
  get problem(): string | undefined {
    return this.#reader.problem;
  }

  /** Passes on all that happened up to now, and nothing later. */
  close(): void {
    this.#isOpen = false;
    launcher().collectNothingNewer();
    while (this.#reader.read() !== 'empty');
  }

  readonly #poll = (): void => {
    if (!this.#isOpen) return;
    const amount = this.#reader.read();
    this.#interval = amount === 'empty' ? Math.min(2 * this.#interval, IDLE_INTERVAL_MS) : BUSY_INTERVAL_MS;
    if (amount === 'full') setImmediate(this.#poll);
    else setTimeout(this.#poll, this.#interval).unref();
  };
}
