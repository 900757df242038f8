import { hex } from '../../base/hex.js';
import { describeFailure, explainFailure, type Failure } from '../../causes/causes.js';
import type { Explanation } from '../../causes/explanation.js';
import { decodeWqe, renderEntry, type Transport, type Validation } from '../../wqe/index.js';
import { softwareNic } from '../software-nic.js';
import type { Completion } from './completion.js';

/** What an error needs of the queue pair that sent the request. */
export interface Sender {
  readonly number: number;
  readonly device: { readonly name: string; readonly simulated: boolean };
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

const NOT_MODELLED = 'this WQE is not modelled by the software NIC, which failed it for that alone. A card may run it';

/** The NIC may have fetched such a WQE behind the one that really failed, so this one must also look sound. */
function isUnmodelled({ status, wqe }: Completion, qp: Sender | undefined): boolean {
  if (status !== 'loc_qp_op_err' || !wqe || !qp?.wqeTransport || !qp.device.simulated) return false;
  return softwareNic.metUnmodelledWqe(qp.device.name, qp.number) && qp.validate(wqe).ok;
}

/** A request failed. The message says what the status means and where to look, and shows the WQE. */
export class CompletionError extends Error {
  override readonly name: string = 'CompletionError';
  readonly completion: Completion;
  /** Absent on EFA, for a status that no mlx5 syndrome leads to, and for a WQE that the software NIC does not model. */
  readonly explanation?: Explanation;

  /** @internal */
  constructor(completion: Completion, failure: Failure | string, isMlx5: boolean, qp?: Sender) {
    const { id, qpn, status, vendorError, reason } = completion;
    const foreignCode = !isMlx5 && vendorError !== 0 ? `, vendor error ${hex(vendorError)}` : '';
    const cause = isUnmodelled(completion, qp) ? NOT_MODELLED : failure;
    const description = reason ?? (typeof cause === 'string' ? cause : describeFailure(cause));
    const wqeLines = status === 'wr_flush_err' ? [] : describeWqe(completion.wqe, qp);
    super([`request ${id} on QP ${hex(qpn)}${foreignCode}: ${description}`, ...wqeLines].join('\n'));
    this.completion = completion;
    if (typeof cause !== 'string') this.explanation = explainFailure(cause);
  }
}
