import { closeSync, openSync, writeFileSync } from 'node:fs';
import { getSystemErrorMap } from 'node:util';
import { InputError } from '../../base/errors.js';
import type { NicEvent } from '../events.js';
import { timeOf } from '../records.js';
import type { ReceiveFacts, TapListener, TappedEntry } from '../tap-listener.js';
import { TRACE_FORMAT, TRACE_VERSION } from './format.js';

/** `--trace`. It is written from outside the watched processes, so their crashes cannot cut it short. */
export class TraceWriter implements TapListener {
  /** Why the trace is not whole, if it is not. */
  problem: string | undefined;
  readonly #path: string;
  readonly #file: number;
  readonly #start = process.hrtime.bigint();
  #pending = `${JSON.stringify({ format: TRACE_FORMAT, version: TRACE_VERSION })}\n`;

  constructor(path: string) {
    this.#path = path;
    try {
      this.#file = openSync(path, 'w');
    } catch (error) {
      throw new InputError(this.#describe(error));
    }
    this.onPause();
  }

  onEvent(event: NicEvent): void {
    this.#pending += `${JSON.stringify(event)}\n`;
  }

  onWqe(entry: TappedEntry): void {
    this.#add('wqe', entry, `"counter":${entry.counter},"transport":"${entry.queue.info.transport}",`);
  }

  onReceive(entry: TappedEntry, { pd, header, taken }: ReceiveFacts): void {
    this.#add(
      'receive',
      entry,
      `"counter":${entry.counter},"pd":${pd},"header":"${header}",${taken ? '"taken":true,' : ''}`,
    );
  }

  onCqe(entry: TappedEntry): void {
    this.#add('cqe', entry, '');
  }

  onPause(): void {
    try {
      if (this.problem === undefined) writeFileSync(this.#file, this.#pending);
    } catch (error) {
      this.problem = this.#describe(error);
    }
    this.#pending = '';
  }

  close(): void {
    closeSync(this.#file);
  }

  #add(kind: 'wqe' | 'receive' | 'cqe', entry: TappedEntry, members: string): void {
    const { process, card, qpn, provider } = entry.queue.info;
    const { bytes } = entry.buffer;
    const hex = Buffer.from(bytes.buffer, bytes.byteOffset + entry.offset, entry.length).toString('hex');
    const place = `"process":${process},"card":${card},"qpn":${qpn},"ns":${timeOf(entry) - this.#start}`;
    const site = entry.site === 0 ? '' : `"site":${entry.site},`;
    this.#pending += `{"kind":"${provider === 'mlx5' ? '' : 'efa-'}${kind}",${place},${site}${members}"hex":"${hex}"}\n`;
  }

  #describe(error: unknown): string {
    const { errno = 0, message } = error as NodeJS.ErrnoException;
    return `cannot write the trace to ${this.#path}: ${getSystemErrorMap().get(errno)?.[1] ?? message}`;
  }
}
