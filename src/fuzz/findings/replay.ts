import { InputError } from '../../base/errors.js';
import { type DeviceOptions, hangTimeoutOf, targetOf } from '../campaign/options.js';
import { Worker } from '../campaign/worker.js';
import type { Disagreement } from '../judge.js';
import { type FuzzFinding, parseFinding } from './finding.js';
import { isSameDisagreement } from './triage.js';

export interface Replay {
  /** `reproduced`: it went wrong as the finding says. `changed`: it went wrong in another way. */
  readonly outcome: 'reproduced' | 'changed' | 'agreed' | 'notModelled';
  readonly surprise?: Disagreement;
}

const SOFTWARE_ROCE_PORT = 2;

/** Runs a finding's case in a new process. The device is never taken from the finding: the default is the software NIC. */
export async function replay(given: FuzzFinding, options: DeviceOptions = {}): Promise<Replay> {
  const finding = parseFinding(given);
  if (!finding.case)
    throw new InputError(
      `${finding.id} holds no case. Run seed ${finding.seed} past case ${finding.caseNumber} to look for it again`,
    );
  const wasOnRoce = finding.profile.linkLayer === 'roce' && options.device === undefined;
  const target = targetOf({ ...options, port: options.port ?? (wasOnRoce ? SOFTWARE_ROCE_PORT : 1) });
  const worker = new Worker(
    { ...target, seed: finding.seed, transports: [finding.case.transport], inherited: [] },
    hangTimeoutOf(options),
  );
  try {
    const result = await worker.probe(finding.case);
    if (result === 'skipped')
      throw new InputError(`${finding.id} is not posted to a real card: it could reach what is not the fuzzer's`);
    if (typeof result === 'string') return { outcome: result };
    return { outcome: isSameDisagreement(finding, result) ? 'reproduced' : 'changed', surprise: result };
  } finally {
    worker.close();
  }
}
