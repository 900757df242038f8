import { InputError } from '../../base/errors.js';
import { integer, MAX_U8 } from '../../base/values.js';
import { softwareNic } from '../../verbs/software-nic.js';
import type { FuzzTransport } from '../cases/case.js';
import type { FuzzFinding } from '../findings/finding.js';
import type { TargetOptions } from '../target/target.js';
import type { Shard } from './shard.js';
import type { Counts } from './tally.js';

export interface DeviceOptions {
  /** The default is the software NIC. */
  readonly device?: string | undefined;
  /** Consent to post malformed WQEs to a real card. A simulated device is then treated as one too. */
  readonly realCard?: boolean | undefined;
  readonly port?: number | undefined;
  readonly gidIndex?: number | undefined;
  /** Seconds without an answer after which the target has hung. The default is 10. */
  readonly hangTimeout?: number | undefined;
}

export interface FuzzProgress extends Readonly<Counts> {
  /** The cases that this shard is to run. Infinite when only time limits it. */
  readonly total: number;
  readonly rulesHit: number;
  readonly findings: number;
}

/** When a campaign is resumed, what is left out is taken from its folder. */
export interface FuzzOptions extends DeviceOptions {
  /** The default is 1. */
  readonly seed?: number | undefined;
  /** For all shards and runs together. The default is 100,000, or no limit when `seconds` is given. */
  readonly cases?: number | undefined;
  readonly seconds?: number | undefined;
  /** Stops once there are this many findings. */
  readonly maxFindings?: number | undefined;
  /** By default, all that the device has. */
  readonly transports?: readonly FuzzTransport[] | undefined;
  /** Processes to run cases in. The results do not depend on it. The default is 1. */
  readonly jobs?: number | undefined;
  readonly shard?: Shard | undefined;
  /** The campaign's folder. One that holds a campaign already is resumed. With none, nothing is written. */
  readonly out?: string | undefined;
  /** The folder of an earlier campaign, whose kept inputs are mutated too. */
  readonly corpus?: string | undefined;
  /** Ends the campaign early. It still saves and returns its report. */
  readonly signal?: AbortSignal | undefined;
  readonly onProgress?: ((progress: FuzzProgress) => void) | undefined;
  /** Called for each new kind of finding, after it is saved at `path`. */
  readonly onFinding?: ((finding: FuzzFinding, path: string | undefined) => void) | undefined;
}

export const MAX_CASES = 1e12;
export const MAX_JOBS = 1024;
/** A timer holds no more. */
export const MAX_SECONDS = 2_000_000;
const DEFAULT_HANG_SECONDS = 10;

export function milliseconds(name: string, seconds: number): number {
  if (typeof seconds === 'number' && seconds > 0 && seconds <= MAX_SECONDS) return Math.ceil(seconds * 1000);
  throw new RangeError(`${name} must be a number of seconds above 0 and up to ${MAX_SECONDS}, not ${seconds}`);
}

export function hangTimeoutOf({ hangTimeout = DEFAULT_HANG_SECONDS }: DeviceOptions): number {
  return milliseconds('hangTimeout', hangTimeout);
}

export function targetOf({
  device = 'mlx5_soft0',
  realCard = false,
  port = 1,
  gidIndex,
}: DeviceOptions): TargetOptions & { port: number } {
  if (!softwareNic.isSimulated(device) && !realCard) {
    throw new InputError(
      `${JSON.stringify(device)} is not the software NIC. Malformed WQEs can stall or reset a real card, so confirm with --real-card`,
    );
  }
  if (gidIndex !== undefined) integer('gidIndex', gidIndex, 0, MAX_U8);
  return { device, confined: realCard, port: integer('port', port, 1, MAX_U8), gidIndex };
}
