import { onTestFinished } from 'vitest';
import { openDevice, type ScheduleOptions, softwareNic } from '../../src/index.js';
import type { Litmus } from './litmus.js';
import { Rig } from './rig.js';

/** Opens a stepped device, which is back in order and on its thread when the test ends. */
export function steppedCard(name?: string) {
  softwareNic.setMode('stepped');
  const device = openDevice(name);
  onTestFinished(() => {
    softwareNic.setSchedule('in-order');
    device.close();
    softwareNic.setMode('thread');
  });
  return device;
}

export function runnerOf(litmus: Litmus) {
  const rig = new Rig(steppedCard(litmus.device), litmus.options);
  const byteOrder = litmus.race?.liberty === 'byte-order';

  /** With no options, the schedule is in order. */
  function once(options?: ScheduleOptions, cured = false) {
    softwareNic.setSchedule(options ? 'hostile' : 'in-order', { byteOrder, ...options });
    rig.clear();
    const outcome = litmus.run(rig, cured);
    rig.finish();
    return outcome;
  }

  /** The distinct outcomes of the seeds from 1 on, sorted. */
  function outcomes(seeds: number, options: ScheduleOptions = {}, cured = false) {
    return [
      ...new Set(Array.from({ length: seeds }, (_, index) => once({ ...options, seed: index + 1 }, cured))),
    ].sort();
  }

  return { once, outcomes };
}
