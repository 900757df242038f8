import { constants } from 'node:os';
import { EnvironmentError } from '../../base/errors.js';

function errnoName(errno: number): string {
  // Linux gives ENOTSUP the same number; verbs documentation uses this name.
  if (errno === constants.errno.EOPNOTSUPP) return 'EOPNOTSUPP';
  return Object.entries(constants.errno).find(([, value]) => value === errno)?.[0] ?? `errno ${errno}`;
}

/** The library or the device refused a call. */
export class VerbsError extends EnvironmentError {
  override readonly name: string = 'VerbsError';
  /** The errno's name, such as `EINVAL`. */
  readonly code: string;

  constructor(
    /** The C function that failed, such as `ibv_reg_mr`. */
    readonly verb: string,
    readonly errno: number,
    reason: string,
  ) {
    super(`${verb} failed with ${errnoName(errno)}: ${reason}`);
    this.code = errnoName(errno);
  }
}

export function notSupported(verb: string, reason: string): VerbsError {
  return new VerbsError(verb, constants.errno.EOPNOTSUPP, `not supported: ${reason}`);
}

export function needsDevice(verb: string, feature: string, kind: string, { name }: { name: string }): VerbsError {
  return notSupported(verb, `${feature} needs ${kind} device, and ${name} is not one`);
}

/** Regions and rings are pinned, and count against the limit on locked memory. A limit of 0 gives EPERM. */
export function explainPinning(verb: string, errno: number): string | undefined {
  if (!/reg_mr|resize_cq|create_(driver_)?(cq|qp|srq)/.test(verb)) return undefined;
  if (errno === constants.errno.EPERM) return 'this process may lock no memory; see `ulimit -l`';
  if (errno !== constants.errno.ENOMEM) return undefined;
  return 'the memory cannot be pinned (see `ulimit -l`), or the device has as many as it can hold (see `query()`)';
}

/** Runs `action`. If a verb fails and `explain` knows why, that takes the place of the errno's bare text. */
export function explaining<T>(action: () => T, explain: (error: VerbsError) => string | undefined): T {
  try {
    return action();
  } catch (error) {
    if (!(error instanceof VerbsError)) throw error;
    const reason = explain(error);
    throw reason === undefined ? error : new VerbsError(error.verb, error.errno, reason);
  }
}

/** A queue has no room at present. Nothing was posted: poll a completion and try again. */
export class QueueFullError extends Error {
  override readonly name: string = 'QueueFullError';
}
