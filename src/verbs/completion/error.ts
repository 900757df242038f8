import { describeFailure, type Explanation, explainFailure, type Failure } from '../../causes/causes.js';
import { decodeWqe, renderEntry, type Transport, type Validation } from '../../wqe/index.js';
import type { Completion } from './completion.js';

/** What an error needs of the queue pair that sent the request. */
export interface Sender {
  readonly number: number;
  readonly wqeTransport: Transport | undefined;
  validate(wqe: Uint8Array): Validation;
}

function describeWqe(bytes: Uint8Array | undefined, qp: Sender | undefined): string[] {
  if (!bytes || !qp?.wqeTransport) return [];
  const entry = decodeWqe(bytes, { transport: qp.wqeTransport, staleBytes: true });
  // Its warnings may be about bytes that libmlx5 left stale.
  const findings = qp.validate(bytes).findings.filter(({ severity }) => severity === 'error');
  return ['The WQE:', renderEntry({ ...entry, findings })];
}

/** A request failed. The message says what the status means and where to look, and shows the WQE. */
export class CompletionError extends Error {
  override readonly name: string = 'CompletionError';
  readonly completion: Completion;
  /** Absent on EFA, and for a status that no mlx5 syndrome leads to. */
  readonly explanation?: Explanation;

  /** @internal */
  constructor(completion: Completion, failure: Failure | string, isMlx5: boolean, qp?: Sender) {
    const { id, qpn, status, vendorError, reason } = completion;
    const foreignCode = !isMlx5 && vendorError !== 0 ? `, vendor error 0x${vendorError.toString(16)}` : '';
    const description = reason ?? (typeof failure === 'string' ? failure : describeFailure(failure));
    const wqeLines = status === 'wr_flush_err' ? [] : describeWqe(completion.wqe, qp);
    super([`request ${id} on QP 0x${qpn.toString(16)}${foreignCode}: ${description}`, ...wqeLines].join('\n'));
    this.completion = completion;
    if (typeof failure !== 'string') this.explanation = explainFailure(failure);
  }
}
