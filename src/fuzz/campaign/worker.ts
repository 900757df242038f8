import { type ChildProcess, fork } from 'node:child_process';
import { join } from 'node:path';
import { EnvironmentError, InputError } from '../../base/errors.js';
import { packageRoot } from '../../setup/paths.js';
import type { CaseJson } from '../findings/case-json.js';
import type { Disagreement } from '../judge.js';
import type { Profile } from '../model/profile.js';
import type { Session, SessionOptions, Slice, SliceRequest } from './session.js';

export type Call =
  | { readonly method: 'open'; readonly argument: SessionOptions }
  | { readonly method: 'run'; readonly argument: SliceRequest }
  | { readonly method: 'peek'; readonly argument: SliceRequest }
  | { readonly method: 'probe'; readonly argument: Parameters<Session['probe']> };

export type Reply = { readonly value: unknown } | { readonly error: string; readonly isInputError: boolean };

const WORKER_MAIN = join(packageRoot, 'dist/fuzz/campaign/worker-main.js');
const OPENING_TIMEOUT_MS = 120_000;
const KEPT_OUTPUT = 2000;

/** The worker crashed, hung or threw, and is gone. The next call starts another. */
export class WorkerFailure {
  constructor(
    readonly disagreement: Disagreement,
    readonly isInputError = false,
  ) {}
}

/** Thrown by a call to a worker that has been closed. */
export class Stopped extends Error {}

function failure(kind: 'crash' | 'hang', observed: string, detail: string, isInputError = false): WorkerFailure {
  return new WorkerFailure(
    { kind, step: 0, expected: 'a completion', observed, ...(detail && { detail }) },
    isInputError,
  );
}

/** Whether a process ended by a signal that no fault raises, such as the out-of-memory killer's or a scheduler's. */
export function wasKilledFromOutside(cause: string): boolean {
  return /^SIG(KILL|TERM|INT|HUP|QUIT|USR[12]|XCPU)$/.test(cause);
}

/** A kill counts only if it happens again, as when a case really does use up the memory. */
async function despiteKills<Value>(attempt: () => Promise<Value | WorkerFailure>): Promise<Value | WorkerFailure> {
  const result = await attempt();
  return result instanceof WorkerFailure && wasKilledFromOutside(result.disagreement.observed) ? attempt() : result;
}

/** A session in a child process. */
export class Worker {
  /** Goes up whenever the process is lost. */
  generation = 0;
  #child: ChildProcess | undefined;
  #profile: Profile | undefined;
  #output = '';
  #isClosed = false;

  constructor(
    private readonly options: SessionOptions,
    private readonly hangTimeoutMs: number,
  ) {}

  async open(): Promise<Profile> {
    if (this.#isClosed) throw new Stopped();
    if (this.#child && this.#profile) return this.#profile;
    const opened = await despiteKills(() => this.#start());
    if (!(opened instanceof WorkerFailure)) {
      this.#profile = opened;
      return opened;
    }
    const { observed, detail = '' } = opened.disagreement;
    if (opened.isInputError) throw new InputError(detail);
    throw new EnvironmentError(
      observed === 'an exception'
        ? detail
        : `cannot set ${this.options.device} up for fuzzing: ${observed} ${detail}`.trim(),
    );
  }

  async run(argument: SliceRequest): Promise<Slice | WorkerFailure> {
    await this.open();
    return this.#call({ method: 'run', argument });
  }

  async peek(argument: SliceRequest): Promise<CaseJson | WorkerFailure> {
    await this.open();
    return this.#call({ method: 'peek', argument });
  }

  async probe(json: CaseJson, intended = json): Promise<ReturnType<Session['probe']>> {
    const result = await despiteKills(async () => {
      await this.open();
      return this.#call<ReturnType<Session['probe']>>({ method: 'probe', argument: [json, intended] });
    });
    return result instanceof WorkerFailure ? result.disagreement : result;
  }

  close(): void {
    this.#isClosed = true;
    this.#kill();
  }

  #start(): Promise<Profile | WorkerFailure> {
    this.#output = '';
    // A young generation of fixed size keeps memory flat, where V8 would let it creep up.
    this.#child = fork(WORKER_MAIN, {
      execArgv: ['--min-semi-space-size=16', '--max-semi-space-size=16'],
      stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
    });
    this.#child.on('error', () => {});
    this.#child.stderr?.setEncoding('utf8').on('data', (text: string) => {
      this.#output = (this.#output + text).slice(-KEPT_OUTPUT);
    });
    return this.#call<Profile>({ method: 'open', argument: this.options }, OPENING_TIMEOUT_MS);
  }

  #kill(): void {
    this.#child?.kill('SIGKILL');
    this.#child = undefined;
    this.generation++;
  }

  async #call<Value>(call: Call, timeoutMs = this.hangTimeoutMs): Promise<Value | WorkerFailure> {
    const child = this.#child;
    if (!child) throw new Stopped();
    const result = await new Promise<Value | WorkerFailure>((resolve) => {
      const settle = (value: Value | WorkerFailure): void => {
        clearTimeout(timer);
        child.off('message', onMessage).off('close', onClose);
        resolve(value);
      };
      const onMessage = (reply: Reply): void =>
        settle(
          'value' in reply ? (reply.value as Value) : failure('crash', 'an exception', reply.error, reply.isInputError),
        );
      const onClose = (status: number | null, signal: string | null): void =>
        settle(failure('crash', signal ?? `exit status ${status}`, this.#output.trim()));
      const timer = setTimeout(() => settle(failure('hang', 'no answer', `none within ${timeoutMs} ms`)), timeoutMs);
      child.on('message', onMessage).on('close', onClose);
      const diedWhileIdle = child.exitCode !== null || child.signalCode !== null;
      if (diedWhileIdle) onClose(child.exitCode, child.signalCode);
      else child.send(call);
    });
    if (this.#isClosed) throw new Stopped();
    if (result instanceof WorkerFailure) this.#kill();
    return result;
  }
}
