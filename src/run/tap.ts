/** Receives what the NIC sees in each process of a run. */
import { getSystemErrorName } from 'node:util';
import { EnvironmentError } from '../base/errors.js';
import { uniqueName } from './environment.js';
import { Escapes } from './escapes.js';
import { launcher } from './native.js';
import { RecordReader } from './records.js';
import type { TapListener } from './tap-listener.js';

const BUSY_INTERVAL_MS = 1;
const IDLE_INTERVAL_MS = 16;
/** A server that was started with `&` often ends a moment after its client, and so after the command. */
const GRACE_MS = 2000;

export class Tap {
  /** For the NIC's `tap` setting. */
  readonly name = uniqueName();
  readonly #reader: RecordReader;
  readonly #escapes = new Escapes();
  #interval = BUSY_INTERVAL_MS;
  #isOpen = true;
  #guilty = 0;
  #hasStopped = false;

  /** With `givesVerdicts`, the processes wait for the listeners after each record. */
  constructor(
    listeners: readonly TapListener[],
    private readonly givesVerdicts = false,
  ) {
    this.#reader = new RecordReader((buffer) => launcher().collect(buffer), [this.#escapes, ...listeners]);
    const errno = launcher().startCollecting(this.name);
    if (errno !== 0) throw new EnvironmentError(`cannot open a Unix socket: ${getSystemErrorName(-errno)}`);
    setImmediate(this.#poll);
  }

  /** Why some records were lost, if any were. */
  get problems(): string[] {
    return [this.#reader.problem ?? [], this.#escapes.problems].flat();
  }

  /** For a listener to call: the record that it was given is the process's last. Only one process is ever stopped. */
  stop(process: number): void {
    if (!this.#hasStopped) this.#guilty ||= process;
  }

  /** Passes on all that the processes have done, and gives up on those that do not end soon. */
  close(): void {
    this.#isOpen = false;
    const deadline = performance.now() + GRACE_MS;
    while (launcher().hasProcesses() && performance.now() < deadline) {
      if (this.#read() === 'empty') launcher().awaitProcesses(IDLE_INTERVAL_MS);
    }
    launcher().collectNothingNewer();
    while (this.#read() !== 'empty');
  }

  #read(): ReturnType<RecordReader['read']> {
    const amount = this.#reader.read();
    if (this.givesVerdicts && launcher().giveVerdicts(this.#guilty)) this.#hasStopped = true;
    this.#guilty = 0;
    return amount;
  }

  readonly #poll = (): void => {
    if (!this.#isOpen) return;
    const amount = this.#read();
    this.#interval = amount === 'empty' ? Math.min(2 * this.#interval, IDLE_INTERVAL_MS) : BUSY_INTERVAL_MS;
    if (this.givesVerdicts && amount === 'empty') launcher().awaitProcesses(this.#interval);
    if (this.givesVerdicts || amount === 'full') setImmediate(this.#poll);
    else setTimeout(this.#poll, this.#interval).unref();
  };
}
