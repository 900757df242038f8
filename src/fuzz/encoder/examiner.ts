// Puts cases to an encoder and judges its answers, on the software NIC too if they are to be run.

import { fromHex, toHex } from '../../base/hex.js';
import { MAX_WQE_BYTES, padToOctoword } from '../../format/field.js';
import { hangTimeoutOf, milliseconds, targetOf } from '../campaign/options.js';
import { Worker } from '../campaign/worker.js';
import type { FuzzTransport } from '../cases/case.js';
import type { CaseJson } from '../findings/case-json.js';
import type { EncoderCase } from './cases.js';
import { CommandEncoder } from './command.js';
import type { Answers, Encoder } from './encoder.js';
import { type EncoderFunction, FunctionEncoder } from './function.js';
import { judgeAnswer, type Verdict } from './verdict.js';

/** A function, or a program and its arguments. */
export type EncoderSource = EncoderFunction | readonly string[];

export interface JudgingOptions {
  /** Requires wqekit's own bytes. By default a WQE need only be valid and mean what was asked. */
  readonly exact?: boolean | undefined;
  /** Also runs the encoder's bytes on the software NIC, and checks the completions and the memory. */
  readonly run?: boolean | undefined;
  /** Seconds without an answer after which the encoder has hung. The default is 5. */
  readonly hangTimeout?: number | undefined;
}

const DEFAULT_HANG_SECONDS = 5;
/** While a hang that is known already is being shrunk or counted, the wait is cut by this factor. */
const IMPATIENCE = 16;

function caseOf(transport: string, bytes: Uint8Array): CaseJson {
  const whole = new Uint8Array(Math.min(padToOctoword(bytes.length), MAX_WQE_BYTES));
  whole.set(bytes.subarray(0, whole.length));
  const steps = [{ hex: toHex(whole), via: 'raw' } as const];
  return { transport: transport as FuzzTransport, steps, receive: 'whole', peer: 'ready', blocksToRingEnd: 0 };
}

export class Examiner {
  readonly encoder: Encoder;
  readonly #exact: boolean;
  readonly #timeoutMs: number;
  readonly #device: Worker | undefined;
  #lastAnswered: EncoderCase | undefined;

  constructor(source: EncoderSource, { exact = false, run, hangTimeout = DEFAULT_HANG_SECONDS }: JudgingOptions) {
    if (typeof source !== 'function' && !Array.isArray(source))
      throw new TypeError('the encoder must be a function, or a list of a program and its arguments');
    this.encoder = typeof source === 'function' ? new FunctionEncoder(source) : new CommandEncoder(source);
    this.#exact = exact;
    this.#timeoutMs = milliseconds('hangTimeout', hangTimeout);
    this.#device = run ? new Worker({ ...targetOf({}), seed: 0, inherited: [] }, hangTimeoutOf({})) : undefined;
  }

  /** With a WQE, right or wrong, or with `skip`. */
  get hasAnswered(): boolean {
    return this.#lastAnswered !== undefined;
  }

  /** A short wait is fair only to a running program, so a new one first gets a request that it has answered before. */
  async ask(cases: readonly EncoderCase[], isImpatient = false): Promise<Answers> {
    const warmUp = isImpatient ? this.#lastAnswered : undefined;
    if (warmUp && !this.encoder.isRunning) await this.encoder.ask([warmUp.request], this.#timeoutMs);
    const requests = cases.map(({ request }) => request);
    return this.encoder.ask(requests, warmUp ? Math.ceil(this.#timeoutMs / IMPATIENCE) : this.#timeoutMs);
  }

  /** It is a promise only if the WQE is run. */
  judge(encoderCase: EncoderCase, line: string): Verdict | Promise<Verdict> {
    const verdict = judgeAnswer(encoderCase, line, this.#exact);
    // After a stray line, nobody knows which answer belongs to which request.
    if (typeof verdict !== 'string' && verdict.kind === 'rubbish') this.encoder.kill();
    else this.#lastAnswered = encoderCase;
    return verdict === 'agreed' && encoderCase.isRunnable ? this.execute(encoderCase, line) : verdict;
  }

  async examine(encoderCase: EncoderCase, isImpatient = false): Promise<Verdict> {
    const { lines, failure } = await this.ask([encoderCase], isImpatient);
    return failure ?? this.judge(encoderCase, lines[0] as string);
  }

  /** Runs the encoder's bytes, and holds the device to what the expected bytes would have done. */
  async execute({ request, expected, isRunnable }: EncoderCase, hex: string): Promise<Verdict> {
    if (!this.#device || !isRunnable || request.op === 'receive') return 'agreed';
    const bytes = fromHex(hex);
    const result = await this.#device.probe(caseOf(request.transport, bytes), caseOf(request.transport, expected));
    if (typeof result === 'string') return result === 'agreed' ? 'executed' : 'agreed';
    const outcome = `expected ${result.expected}, got ${result.observed}`;
    const message = `on the software NIC: ${outcome}${result.detail ? ` (${result.detail})` : ''}`;
    return { kind: 'execution', cause: `${result.kind}: ${outcome}`, message, actual: toHex(bytes) };
  }

  async close(): Promise<void> {
    this.#device?.close();
    await this.encoder.close();
  }
}
