/** A WQE that was built for one transport is misread on another, often in a way that its bytes do not show. */
import { OpcodeTrait, type Transport, traitsOf } from '../format/opcodes.js';
import { type Finding, reportedFinding } from './findings.js';
import { Wqe } from './wqe.js';

/** RC and UC have no transport segment, and so lay a WQE out alike. */
const layoutOn = (transport: Transport): Transport => (transport === 'uc' ? 'rc' : transport);

/** `built` is left out when it is not known. */
export function otherTransportFinding(queue: Transport, built?: Transport): Finding {
  return reportedFinding('built-for-other-transport', { queue, built });
}

/** The finding, if the WQE is known to be a message that was built for another transport than the queue's. */
export function findOtherTransport(wqe: Wqe | Uint8Array, queue: Transport | undefined): Finding | undefined {
  if (!(wqe instanceof Wqe) || wqe.transport === queue || !wqe.transport || !queue) return undefined;
  if (!(traitsOf(wqe.opcode) & OpcodeTrait.message) || layoutOn(wqe.transport) === layoutOn(queue)) return undefined;
  return otherTransportFinding(queue, wqe.transport);
}
