// Runs one test many times, each on a software NIC that misbehaves in another of the ways that a correct card may.
import { onTestFinished } from 'vitest';
import { choice, integer } from '../base/values.js';
import { describePlace } from '../run/findings.js';
import { checkSoftwareNic } from '../run/in-process.js';
import { type LoopbackOptions, openDevice, type ScheduleOptions, softwareNic } from '../verbs/index.js';
import { renderFinding } from '../wqe/render.js';
import type { Connection } from './fixtures.js';

export interface HostileOptions extends Omit<ScheduleOptions, 'seed'> {
  /** How many seeds, from 1 up, or the seeds themselves. The default is 20. */
  readonly seeds?: number | readonly number[] | undefined;
  /** A software card. The default is `mlx5_soft0`. */
  readonly deviceName?: string | undefined;
  readonly pairOptions?: LoopbackOptions | undefined;
  /** The least severe finding of the NIC's that fails the test. The default is `error`. */
  readonly failOn?: 'error' | 'warning' | undefined;
}

export interface HostileRun extends Connection {
  seed: number;
}

const MAX_SEEDS = 1_000_000;
const SHOWN_FINDINGS = 10;

async function runSeed(
  body: (run: HostileRun) => unknown,
  seed: number,
  { seeds: _, deviceName = 'mlx5_soft0', pairOptions, failOn = 'error', ...schedule }: HostileOptions,
): Promise<void> {
  using device = openDevice(deviceName);
  using check = checkSoftwareNic();
  const findings = (): string[] =>
    check
      .take()
      .filter(({ severity }) => severity === 'error' || failOn === 'warning')
      .slice(0, SHOWN_FINDINGS)
      .map((finding) => `${renderFinding(finding)} (${describePlace(finding)})`);
  const explanation = (found: readonly string[]): string => {
    const liberties = softwareNic.libertiesTaken().map(({ liberty, description }) => `  ${liberty}: ${description}`);
    const heading = `It failed under hostile seed ${seed}. To run only that one, give { seeds: [${seed}] }.`;
    return [heading, ...found, ...(liberties.length > 0 ? ['What the device last did:', ...liberties] : [])].join('\n');
  };
  try {
    softwareNic.setSchedule('hostile', { ...schedule, seed });
    const pair = device.loopback(pairOptions);
    try {
      await body({ device, pair, client: pair.client, server: pair.server, seed });
    } catch (thrown) {
      // The test's own error is kept, so that vitest still shows its place and its diff.
      const error = thrown instanceof Error ? thrown : new Error(String(thrown));
      error.message = `${error.message}\n\n${explanation(findings())}`;
      throw error;
    }
    const found = findings();
    if (found.length > 0) throw new Error(explanation(found));
  } finally {
    softwareNic.setSchedule('in-order');
  }
}

/** The schedule is the whole process's, so concurrent tests take turns. */
let lastRun: Promise<unknown> = Promise.resolve();

/**
 * Makes a test's body that runs `body` under each seed, with a new device and pair. It fails at the first seed under
 * which `body` throws or the NIC has a finding.
 */
export function underHostileSeeds(
  body: (run: HostileRun) => unknown,
  options: HostileOptions = {},
): () => Promise<void> {
  const { seeds = 20, failOn = 'error' } = options;
  choice('failOn', failOn, ['error', 'warning']);
  if (options.deviceName !== undefined && !softwareNic.isSimulated(options.deviceName))
    throw new RangeError(`only a software card can be made hostile, and ${options.deviceName} is none`);
  const length = integer('the number of seeds', typeof seeds === 'number' ? seeds : seeds.length, 1, MAX_SEEDS);
  const all = typeof seeds === 'number' ? Array.from({ length }, (_, position) => position + 1) : seeds;
  return async () => {
    // vitest cannot stop a test that has timed out, and its later seeds would disturb the next test.
    let isOver = false;
    onTestFinished(() => {
      isOver = true;
    });
    for (const seed of all) {
      if (isOver) return;
      const run = lastRun.then(() => runSeed(body, seed, options));
      lastRun = run.catch(() => {});
      await run;
    }
  };
}
