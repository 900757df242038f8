// An encoder that is a function in this process.
import { inspect } from 'node:util';
import { createContext, Script } from 'node:vm';
import { Wqe } from '../../wqe/index.js';
import type { EncoderRequest } from './cases.js';
import { type Answers, type Encoder, hang } from './encoder.js';
import type { EncoderFault } from './verdict.js';

/** The WQE as bytes or in hex, or `'skip'` or nothing for a request that the encoder does not support. */
export type EncoderAnswer = Uint8Array | Wqe | string | undefined;
export type EncoderFunction = (request: EncoderRequest) => EncoderAnswer | Promise<EncoderAnswer>;

const LATE = Symbol('late');

function lineOf(answer: unknown): string {
  const bytes = answer instanceof Wqe ? answer.bytes : answer;
  if (ArrayBuffer.isView(bytes)) return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength).toString('hex');
  return typeof answer === 'string' ? answer : answer === undefined ? 'skip' : `<${inspect(answer)}>`;
}

function crash(error: unknown): EncoderFault {
  const [text = ''] = (error instanceof Error ? String(error) : inspect(error)).split('\n');
  const cause = text.replace(/-?\b(0x[\da-f]+|\d+n?)\b/gi, 'N').slice(0, 100);
  return { kind: 'crash', cause, message: `it threw ${text}`, detail: (error as Error | undefined)?.stack };
}

export class FunctionEncoder implements Encoder {
  readonly isRunning = true;
  // Only a script's timeout can stop a function that loops for ever.
  readonly #script = new Script('work()');
  readonly #context = createContext({});

  constructor(private readonly encode: EncoderFunction) {}

  async ask(requests: readonly EncoderRequest[], timeoutMs: number): Promise<Answers> {
    const lines: string[] = [];
    this.#context.work = (): Promise<EncoderAnswer> | undefined => {
      while (lines.length < requests.length) {
        const answer = this.encode(requests[lines.length] as EncoderRequest);
        if (answer instanceof Promise) return answer;
        lines.push(lineOf(answer));
      }
      return undefined;
    };
    try {
      while (lines.length < requests.length) {
        const pending: Promise<EncoderAnswer> | undefined = this.#script.runInContext(this.#context, {
          timeout: timeoutMs,
        });
        const answer = pending && (await within(timeoutMs, pending));
        if (answer === LATE) return { lines, failure: hang(timeoutMs) };
        if (pending) lines.push(lineOf(answer));
      }
      return { lines };
    } catch (error) {
      const isLate = (error as NodeJS.ErrnoException | undefined)?.code === 'ERR_SCRIPT_EXECUTION_TIMEOUT';
      return { lines, failure: isLate ? hang(timeoutMs) : crash(error) };
    }
  }

  isCostly(kind: EncoderFault['kind']): boolean {
    return kind === 'hang';
  }

  kill(): void {}

  async close(): Promise<void> {}
}

function within<Value>(timeoutMs: number, pending: Promise<Value>): Promise<Value | typeof LATE> {
  let timer: NodeJS.Timeout;
  const late = new Promise<typeof LATE>((resolve) => {
    timer = setTimeout(resolve, timeoutMs, LATE);
  });
  return Promise.race([pending, late]).finally(() => clearTimeout(timer));
}
