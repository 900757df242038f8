import type { NicEvent } from '../events.js';
import type { OutputFile } from '../output-file.js';
import { timeOf } from '../records.js';
import type { ReceiveFacts, TapListener, TappedEntry } from '../tap-listener.js';
import { TRACE_FORMAT, TRACE_VERSION } from './format.js';

/** `--trace`. It is written from outside the watched processes, so their crashes cannot cut it short. */
export class TraceWriter implements TapListener {
  readonly #start = process.hrtime.bigint();
  #pending = `${JSON.stringify({ format: TRACE_FORMAT, version: TRACE_VERSION, hasEnd: true })}\n`;

  constructor(private readonly file: OutputFile) {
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
    this.file.write(this.#pending);
    this.#pending = '';
  }

  /** Without this line, a trace that was cut between two processes would look whole. */
  end(): void {
    this.file.write(`${this.#pending}{"kind":"end"}\n`);
  }

  #add(kind: 'wqe' | 'receive' | 'cqe', entry: TappedEntry, members: string): void {
    const { process, card, qpn, provider } = entry.queue.info;
    const { bytes } = entry.buffer;
    const hex = Buffer.from(bytes.buffer, bytes.byteOffset + entry.offset, entry.length).toString('hex');
    const place = `"process":${process},"card":${card},"qpn":${qpn},"ns":${timeOf(entry) - this.#start}`;
    const site = entry.site === 0 ? '' : `"site":${entry.site},`;
    this.#pending += `{"kind":"${provider === 'mlx5' ? '' : 'efa-'}${kind}",${place},${site}${members}"hex":"${hex}"}\n`;
  }
}
