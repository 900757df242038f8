import { createRequire } from 'node:module';
import { constants } from 'node:os';
import { getSystemErrorMap } from 'node:util';
import { EnvironmentError } from '../base/errors.js';
import { nativeFile } from '../setup/artifacts.js';
import { type LibertyTaken, parseJournal, type Schedule, type ScheduleOptions, scheduleSettings } from './schedule.js';

/** On `thread` the device runs by itself. On `stepped` nothing happens between calls to `step`. */
export type NicMode = 'thread' | 'stepped';

export interface StepOptions {
  /** Completes send WQEs as successes without running them, for timing the code that posts. */
  readonly discard?: boolean;
  /** Runs finite retry counts out in this step. Otherwise each step is one retry. */
  readonly exhaustRetries?: boolean;
  /** Under the hostile schedule, ends at most one hold, so that you can look at memory between two stages. */
  readonly once?: boolean;
}

/** Methods that can fail return an errno. */
interface NicControl {
  installHooks(): string | undefined;
  addCard(name: string): number;
  configure(name: string, value: string): number;
  isStepped(): number;
  step(flags: number): number;
  runForWaiter(): boolean;
  readLiberties(): string;
  captureFrames(enabled: number): void;
  takeFrame(): Uint8Array | undefined;
  metUnmodelledWqe(card: string, qpn: number): number;
  presetQueuePair(card: string, qpn: number, send: number, receive: number): number;
  presetCompletionQueue(card: string, cqn: number, produced: number): number;
}

// As in native/nic/wqekit_nic.h.
const STEP_DISCARD = 1;
const STEP_EXHAUST_RETRIES = 2;
const STEP_ONCE = 4;
const CARD_NAME = /^(mlx5|efa)_soft\d+$/;
const MAX_COUNTER = 0xffff_ffff;

let loaded: NicControl | undefined;

function control(): NicControl {
  loaded ??= createRequire(import.meta.url)(nativeFile('nicControl')) as NicControl;
  return loaded;
}

function check(errno: number, action: string): void {
  if (errno === 0) return;
  const reason = getSystemErrorMap().get(-errno)?.[1] ?? `errno ${errno}`;
  throw new EnvironmentError(`the software NIC cannot ${action}: ${reason}`);
}

function text(name: string, value: string): string {
  if (typeof value === 'string' && !value.includes('\0')) return value;
  throw new TypeError(`${name} must be a string with no NUL in it`);
}

function counter(name: string, value: number): number {
  if (Number.isInteger(value) && value >= 0 && value <= MAX_COUNTER) return value;
  throw new RangeError(`${name} must be an integer from 0 to ${MAX_COUNTER}, not ${value}`);
}

/** Runs the NIC on this thread, unless it is stepped, for a poll that libibverbs does not see. Says whether it moved. */
export function runNicForPoll(): boolean {
  return control().runForWaiter();
}

/** The software NIC's controls. There is one NIC in a process, shared by all its cards and threads. */
class SoftwareNic {
  /**
   * Makes a software card visible to libibverbs, which must be loaded already. Real cards stay visible.
   * @internal
   */
  load(card = 'mlx5_soft0'): void {
    const problem = control().installHooks();
    if (problem !== undefined) throw new EnvironmentError(`the software NIC cannot be loaded: ${problem}`);
    const errno = control().addCard(text('card', card));
    if (errno === constants.errno.ENOSPC) throw new EnvironmentError('a process can have at most 8 software cards');
    check(errno, `add a card named ${JSON.stringify(card)}`);
  }

  /** Whether a device name is that of a software card. */
  isSimulated(name: string): boolean {
    return CARD_NAME.test(name);
  }

  mode(): NicMode {
    return control().isStepped() ? 'stepped' : 'thread';
  }

  setMode(mode: NicMode): void {
    if (mode !== 'thread' && mode !== 'stepped') {
      throw new TypeError(`mode must be "thread" or "stepped", not ${JSON.stringify(mode)}`);
    }
    this.configure('mode', mode);
  }

  /** Runs the device until nothing can move, with no regard to the clock. Returns how many send WQEs finished. */
  step(options?: StepOptions): number {
    const { discard, exhaustRetries, once } = options ?? {};
    return control().step(
      (discard ? STEP_DISCARD : 0) | (exhaustRetries ? STEP_EXHAUST_RETRIES : 0) | (once ? STEP_ONCE : 0),
    );
  }

  /**
   * Under `hostile`, the device behaves as badly as a correct card may, in ways that `seed` decides. Each call starts
   * the schedule afresh, so on a stepped device the same calls after it give the same run.
   */
  setSchedule(schedule: Schedule, options?: ScheduleOptions): void {
    for (const [name, value] of Object.entries(scheduleSettings(schedule, options))) this.configure(name, value);
  }

  /** The last three times that the hostile device took each liberty, oldest first. */
  libertiesTaken(): LibertyTaken[] {
    return parseJournal(control().readLiberties()).map(({ liberty, description }) => ({ liberty, description }));
  }

  /**
   * Has the SRD queue pairs created from now on deliver their requests in an order shuffled by `seed`. With no seed,
   * they deliver in order.
   */
  reorder(seed?: number): void {
    this.configure('reorder', seed === undefined ? '' : String(counter('seed', seed)));
  }

  /** Starts or stops keeping the frames that raw packet queue pairs send. Either drops those kept so far. */
  captureFrames(enabled = true): void {
    control().captureFrames(enabled ? 1 : 0);
  }

  /** The frames kept since the last call, as they would be on the wire, without padding or FCS. */
  takeFrames(): Uint8Array[] {
    const frames: Uint8Array[] = [];
    for (let frame = control().takeFrame(); frame; frame = control().takeFrame()) frames.push(frame);
    return frames;
  }

  /** Writes every frame from now on to a new pcap file. With no path, closes the file. */
  writePcap(path?: string): void {
    check(control().configure('pcap', text('path', path ?? '')), `write ${JSON.stringify(path)}`);
  }

  /**
   * Sets what `WQEKIT_NIC_<NAME>` sets in the environment.
   * @internal
   */
  configure(name: string, value: string): void {
    check(control().configure(text('name', name), text('value', value)), `set ${name} to ${JSON.stringify(value)}`);
  }

  /**
   * Whether a queue pair, since its last reset, has failed a WQE only because the NIC does not model it.
   * @internal
   */
  metUnmodelledWqe(card: string, qpn: number): boolean {
    return control().metUnmodelledWqe(text('card', card), counter('qpn', qpn)) !== 0;
  }

  /**
   * Sets the device's counters on an idle queue pair. The doorbell record must hold the same values.
   * @internal
   */
  presetQueuePair(card: string, qpn: number, { send, receive }: { send: number; receive: number }): void {
    const counters = [counter('send', send), counter('receive', receive)] as const;
    check(control().presetQueuePair(text('card', card), counter('qpn', qpn), ...counters), `preset QP ${qpn}`);
  }

  /**
   * Sets how many entries an empty completion queue has produced. The doorbell record must agree.
   * @internal
   */
  presetCompletionQueue(card: string, cqn: number, produced: number): void {
    const numbers = [counter('cqn', cqn), counter('produced', produced)] as const;
    check(control().presetCompletionQueue(text('card', card), ...numbers), `preset CQ ${cqn}`);
  }
}

export const softwareNic: SoftwareNic = new SoftwareNic();
