// An encoder that is a program: it reads a description on each line, and answers each with a line.
import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { InputError } from '../../base/errors.js';
import { describe } from '../requests/description.js';
import type { EncoderRequest } from './cases.js';
import { type Answers, type Encoder, hang } from './encoder.js';
import { type EncoderFault, MAX_ANSWER_LENGTH, rubbish } from './verdict.js';

const KEPT_OUTPUT = 2000;
/** How long it has to finish once its input is closed. */
const GRACE_MS = 1000;

/** One run of the program, and what it has said that nobody has taken yet. */
class Run {
  readonly child: ChildProcessWithoutNullStreams;
  readonly lines: string[] = [];
  /** Why no more lines will come. */
  end: EncoderFault | InputError | undefined;
  #partial = '';
  #errorOutput = '';
  #onChange = (): void => {};

  constructor([program = '', ...args]: readonly string[]) {
    // In a group of its own, so that what a shell or npx has started can be killed with it.
    this.child = spawn(program, args, { detached: true });
    process.on('exit', this.#killGroup);
    this.child.stdin.on('error', () => {});
    this.child.stdout.setEncoding('utf8').on('data', (text: string) => this.#read(text));
    this.child.stderr.setEncoding('utf8').on('data', (text: string) => {
      this.#errorOutput = (this.#errorOutput + text).slice(-KEPT_OUTPUT);
    });
    this.child.on('error', ({ code, message }: NodeJS.ErrnoException) =>
      this.#finish(
        new InputError(`cannot run ${program}: ${code === 'ENOENT' ? 'there is no such program' : message}`),
      ),
    );
    this.child.on('close', (status, signal) => {
      const cause = signal ?? `exit status ${status}`;
      const detail = this.#errorOutput.trim() || undefined;
      this.#finish({ kind: 'crash', cause, message: `it ended with ${cause} before it answered`, detail });
    });
  }

  /** Gives false if it goes `timeoutMs` without a new line, before it has `count` of them or ends. */
  waitFor(count: number, timeoutMs: number): Promise<boolean> {
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, timeoutMs, false);
      this.#onChange = () => {
        if (this.lines.length < count && !this.end) return void timer.refresh();
        clearTimeout(timer);
        resolve(true);
      };
      this.#onChange();
    });
  }

  kill(): void {
    this.#onChange = () => {};
    for (const stream of this.child.stdio) stream?.destroy();
    process.off('exit', this.#killGroup);
    this.#killGroup();
  }

  readonly #killGroup = (): void => {
    try {
      if (this.child.pid !== undefined) process.kill(-this.child.pid, 'SIGKILL');
    } catch {
      // The whole group has ended already.
    }
  };

  #read(text: string): void {
    const lines = (this.#partial + text).split('\n');
    this.#partial = lines.pop() as string;
    for (const line of lines) this.lines.push(line);
    if (this.#partial.length > MAX_ANSWER_LENGTH) this.#finish(rubbish(this.#partial, 'the line does not end'));
    else if (lines.length > 0) this.#onChange();
  }

  #finish(end: EncoderFault | InputError): void {
    this.end ??= end;
    this.#onChange();
  }
}

export class CommandEncoder implements Encoder {
  #run: Run | undefined;
  #hasAnswered = false;

  constructor(private readonly command: readonly string[]) {
    if (!command[0]) throw new RangeError('the command must name a program');
  }

  get isRunning(): boolean {
    return this.#run !== undefined;
  }

  async ask(requests: readonly EncoderRequest[], timeoutMs: number): Promise<Answers> {
    this.#run ??= new Run(this.command);
    const run = this.#run;
    let text = '';
    for (const request of requests) text += `${describe(request)}\n`;
    run.child.stdin.write(text);
    const isInTime = await run.waitFor(requests.length, timeoutMs);
    if (!isInTime && !this.#hasAnswered && run.lines.length === 0) await this.#requireFlushing(run);
    const lines = run.lines.splice(0, requests.length);
    this.#hasAnswered ||= lines.length > 0;
    if (lines.length === requests.length && run.lines.length === 0) return { lines };

    this.kill();
    const [extra] = run.lines;
    if (extra !== undefined) return { lines: lines.slice(0, -1), failure: extraLine(lines.at(-1) as string, extra) };
    if (run.end instanceof InputError) throw run.end;
    return { lines, failure: isInTime ? run.end : hang(timeoutMs) };
  }

  isCostly(kind: EncoderFault['kind']): boolean {
    return kind === 'crash' || kind === 'hang' || kind === 'rubbish';
  }

  kill(): void {
    this.#run?.kill();
    this.#run = undefined;
  }

  /** Lets it end by itself, so that it can write its coverage. */
  async close(): Promise<void> {
    this.#run?.child.stdin.end();
    await this.#run?.waitFor(MAX_ANSWER_LENGTH, GRACE_MS);
    this.kill();
  }

  /** A program that answers only when its input ends has not hung: its output is buffered. */
  async #requireFlushing(run: Run): Promise<void> {
    run.child.stdin.end();
    await run.waitFor(1, GRACE_MS);
    if (run.lines.length === 0) return;
    this.kill();
    throw new InputError(
      `${this.command[0]} answered only when its input was closed. It must flush its output after each line, and if it is slow to start it needs a longer --hang-timeout`,
    );
  }
}

function extraLine(first: string, second: string): EncoderFault {
  return rubbish(`${first.slice(0, 38)}\n${second}`, 'that is more than one line for one request');
}
