import { EnvironmentError } from '../base/errors.js';
import { requireList } from '../base/values.js';
import type { Finding } from '../wqe/findings.js';

/** A raw WQE has an error finding. Nothing was posted. */
export class ValidationError extends Error {
  override readonly name: string = 'ValidationError';

  constructor(
    readonly findings: readonly Finding[],
    /** The WQE's position in its batch. */
    readonly index = 0,
    heading = `request ${index} was not posted (pass validate: false to post it anyway)`,
  ) {
    const lines = requireList('findings', findings).map(
      ({ rule, field, offset, message }) => `  ${rule}: ${field && `${field} at byte ${offset}: `}${message}`,
    );
    super([heading, ...lines].join('\n'));
  }
}

/** What was waited for did not come in time. */
export class TimeoutError extends EnvironmentError {
  override readonly name: string = 'TimeoutError';
}
