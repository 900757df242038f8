import { EnvironmentError } from '../../base/errors.js';
import { BLOCK_BYTES, OCTOWORD_BYTES } from '../../format/field.js';
import { type Completion, type Endpoint, softwareNic } from '../../verbs/index.js';
import { Batch, type Wqe, wqe } from '../../wqe/index.js';
import { SLOT_BYTES } from '../cases/ordinary.js';

/** How long a card may take over a case, its retries included. */
const PATIENCE_MS = 2000;
const EXHAUST_RETRIES = { exhaustRetries: true } as const;
const UNCHECKED = { validate: false } as const;
const PADDING_BATCH = 4;
const SLOT_BLOCKS = SLOT_BYTES / BLOCK_BYTES;

/** A send queue whose place in its ring is known. */
export class SendQueue {
  /** A signalled NOP. */
  readonly marker: Wqe;
  /** In blocks, since the last reset. */
  producer = 0;
  /** For WQEs that are posted together. It copies each once, where a list of requests copies it twice. */
  readonly batch = new Batch();
  /** Unsignalled, and as long as a slot. */
  readonly #longestNop: Wqe;

  /** `isStepped`: the device runs only when it is told to. */
  constructor(
    readonly endpoint: Endpoint,
    private readonly isStepped: boolean,
  ) {
    endpoint.cq.copiesFailedWqes = false;
    this.marker = wqe.nop({ qpn: endpoint.qp.number, signaled: true });
    this.#longestNop = wqe.nop({ qpn: endpoint.qp.number, ds: SLOT_BYTES / OCTOWORD_BYTES });
  }

  /** Lets the device work, and collects completions up to that of request `lastId`. Gives false if that never comes. */
  finish(lastId: number, completions: Completion[]): boolean {
    const { cq } = this.endpoint;
    if (this.isStepped) softwareNic.step(EXHAUST_RETRIES);
    const deadline = this.isStepped ? 0 : Date.now() + PATIENCE_MS;
    for (;;) {
      const completion = cq.poll();
      if (completion) completions.push(completion);
      if (completion?.id === lastId) return true;
      if (!completion && (this.isStepped || Date.now() > deadline)) return false;
    }
  }

  /** Runs a valid, signalled WQE of the fuzzer's own. It stays clear of the ring's end, where only cases may find bugs. */
  runOwnWqe(purpose: string, signaled: Wqe | Uint8Array): void {
    this.makePlace(Math.ceil(signaled.byteLength / BLOCK_BYTES), 0);
    this.#run(purpose, [signaled]);
  }

  /** Pads the ring so that `blocks` more do not reach its end, or else so that they start `blocksToEnd` before it. */
  makePlace(blocks: number, blocksToEnd: number): void {
    const { ringBlocks } = this.endpoint.qp.caps;
    const left = ringBlocks - (this.producer % ringBlocks);
    if (blocksToEnd === 0 && blocks <= left) return;
    const qpn = this.endpoint.qp.number;
    for (let padding = (left - blocksToEnd + ringBlocks) % ringBlocks; padding > 0; ) {
      const nops: Wqe[] = [];
      while (padding > 0 && nops.length < PADDING_BATCH) {
        const taken = Math.min(padding, SLOT_BLOCKS);
        padding -= taken;
        const signaled = padding === 0 || nops.length === PADDING_BATCH - 1;
        nops.push(signaled ? wqe.nop({ qpn, ds: (taken * BLOCK_BYTES) / OCTOWORD_BYTES, signaled }) : this.#longestNop);
      }
      this.#run('run NOPs', nops);
    }
  }

  reset(): void {
    const { qp, cq } = this.endpoint;
    qp.reset();
    while (cq.poll());
    qp.reconnect();
    this.producer = 0;
  }

  #run(purpose: string, wqes: readonly (Wqe | Uint8Array)[]): void {
    const completions: Completion[] = [];
    this.batch.clear();
    for (const each of wqes) {
      this.batch.add(each);
      this.producer += Math.ceil(each.byteLength / BLOCK_BYTES);
    }
    this.endpoint.qp.post(this.batch, UNCHECKED);
    this.finish(0, completions);
    const status = completions[0]?.status ?? 'no completion';
    if (status !== 'success')
      throw new EnvironmentError(`${this.endpoint.qp.device.name} failed to ${purpose}: ${status}`);
  }
}
