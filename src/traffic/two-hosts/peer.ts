import type { Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import * as v from 'valibot';
import { EnvironmentError, InputError } from '../../base/errors.js';
import { MAX_I32 } from '../../base/values.js';
import { CompletionError } from '../../verbs/index.js';
import { formatAddress } from './address.js';
import { type MessageOf, messageSchema, type PeerMessage } from './messages.js';

const MAX_UNREAD_CHARACTERS = 64 * 1024;
const MAX_REASON_LENGTH = 4096;
/** The other side may itself be waiting out a timeout, and should get to say so. */
const TIMEOUTS_OF_SILENCE = 3;
/** How long a failed completion waits for the news of a death that would explain it. */
const GRACE_MS = 200;

/** The TCP connection to the other host. Nothing that it says is trusted. */
export class Peer {
  readonly address: string;
  readonly #socket: Socket;
  readonly #ending = new AbortController();
  readonly #inbox: PeerMessage[] = [];
  #partLine = '';
  #unreadCharacters = 0;
  #patience = 0;
  #wake = (): void => {};

  constructor(socket: Socket, timeout: number) {
    this.#socket = socket;
    this.address = formatAddress({ host: socket.remoteAddress ?? 'unknown', port: socket.remotePort ?? 0 });
    this.timeout = timeout;
    socket.setNoDelay().setEncoding('utf8');
    socket.on('data', (text: string) => this.#take(text));
    // An error is followed by the close.
    socket.on('error', () => {}).on('close', () => this.#end(this.#blame('went away before the run was over')));
  }

  /** The time allowed for a completion, from which that for an answer follows. */
  set timeout(milliseconds: number) {
    this.#patience = Math.min(TIMEOUTS_OF_SILENCE * milliseconds, MAX_I32);
  }

  /** Aborts, with the reason, when the peer fails or goes away. */
  get signal(): AbortSignal {
    return this.#ending.signal;
  }

  send(message: PeerMessage): void {
    if (this.#socket.writable) this.#socket.write(`${JSON.stringify(message)}\n`);
  }

  async receive<Type extends PeerMessage['type']>(...types: Type[]): Promise<MessageOf<Type>> {
    if (this.#inbox.length === 0 && !this.signal.aborted) await this.#waitForNews();
    const message = this.#inbox.shift();
    if (this.#inbox.length === 0) this.#unreadCharacters = this.#partLine.length;
    if (!message) throw this.signal.reason ?? this.#blame(`has said nothing for ${this.#patience} ms`);
    if (types.includes(message.type as Type)) return message as MessageOf<Type>;
    throw this.#blame(`sent "${message.type}" out of turn`);
  }

  /** Runs this side's part, tells the peer if it fails, and hangs up. */
  async converse<T>(part: () => Promise<T>): Promise<T> {
    try {
      return await part();
    } catch (error) {
      if (error instanceof CompletionError) await sleep(GRACE_MS);
      if (error instanceof CompletionError && this.signal.aborted) {
        throw new EnvironmentError(`${this.signal.reason.message}\nHere, ${error.message}`);
      }
      if (error !== this.signal.reason) this.refuse(error as Error);
      throw error;
    } finally {
      this.close();
    }
  }

  refuse(error: Error): void {
    const isUsage = error instanceof InputError || error instanceof RangeError;
    this.send({ type: 'error', message: error.message.slice(0, MAX_REASON_LENGTH), isUsage });
    this.close();
  }

  close(): void {
    this.#socket.end().unref();
  }

  #waitForNews(): Promise<void> {
    return new Promise((resolve) => {
      // If this process was the one held up, the answer is waiting in the socket.
      const timer = setTimeout(() => setImmediate(resolve), this.#patience);
      this.#wake = () => {
        clearTimeout(timer);
        resolve();
      };
    });
  }

  #take(text: string): void {
    this.#unreadCharacters += text.length;
    if (this.#unreadCharacters > MAX_UNREAD_CHARACTERS) {
      this.#end(this.#blame('sent more than wqekit ever does'));
      return;
    }
    const lines = (this.#partLine + text).split('\n');
    this.#partLine = lines.pop() ?? '';
    for (const line of lines) if (!this.signal.aborted) this.#takeLine(line);
  }

  #takeLine(line: string): void {
    let message: PeerMessage;
    try {
      message = v.parse(messageSchema, JSON.parse(line));
    } catch {
      this.#end(this.#blame('does not speak the protocol of `wqekit traffic`'));
      return;
    }
    if (message.type === 'error') {
      const Failure = message.isUsage ? InputError : EnvironmentError;
      this.#end(new Failure(`the peer at ${this.address} gave up: ${message.message}`));
      return;
    }
    this.#inbox.push(message);
    this.#wake();
  }

  #blame(what: string): EnvironmentError {
    return new EnvironmentError(`the peer at ${this.address} ${what}`);
  }

  #end(reason: Error): void {
    this.#ending.abort(reason);
    this.#socket.destroy();
    this.#wake();
  }
}
