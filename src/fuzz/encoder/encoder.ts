// What a campaign needs of an encoder, whether it is a program or a function.
import type { EncoderRequest } from './cases.js';
import type { EncoderFault } from './verdict.js';

export interface Answers {
  /** One for each request, in order, up to any failure. */
  readonly lines: readonly string[];
  readonly failure?: EncoderFault | undefined;
}

export interface Encoder {
  /** False when the next question must wait for a program to start. */
  readonly isRunning: boolean;
  /** `timeoutMs` is how long it may go without answering. */
  ask(requests: readonly EncoderRequest[], timeoutMs: number): Promise<Answers>;
  /** Whether a fault of this kind costs a new process or a timeout each time that it happens. */
  isCostly(kind: EncoderFault['kind']): boolean;
  /** Drops whatever it has still to say. The next question starts it again. */
  kill(): void;
  close(): Promise<void>;
}

export function hang(timeoutMs: number): EncoderFault {
  return { kind: 'hang', cause: 'no answer', message: `it gave no answer within ${timeoutMs} ms` };
}
