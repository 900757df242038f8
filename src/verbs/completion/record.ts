import { statusName } from '../../format/statuses.js';
import type { CompletionRecord } from '../../sandbox/addon/completion.js';
import { formatGid } from '../path.js';
import { type Completion, type CompletionDraft, opcodeName } from './completion.js';

// enum ibv_wc_flags
const WITH_GRH = 1;
const WITH_IMM = 2;
const WITH_INVALIDATE = 8;

/** The completion that the addon has just polled. */
export function readCompletion(record: CompletionRecord, withWqe: boolean): Completion {
  const fields = record.read();
  const { id, status, qpn, byteLength, vendorError, flags } = fields;
  const queue = fields.isReceive ? 'receive' : 'send';
  const completion: CompletionDraft = {
    id,
    status: statusName(status),
    statusCode: status,
    queue,
    qpn,
    byteLength,
    vendorError,
  };
  if (completion.status !== 'success') {
    const wqe = withWqe && record.copyWqe();
    if (wqe) completion.wqe = wqe;
    return completion;
  }
  completion.opcode = opcodeName(fields.opcode);
  if (fields.timestamp !== undefined) completion.timestamp = fields.timestamp;
  if (queue === 'send') return completion;

  completion.sourceQpn = fields.sourceQpn;
  completion.sourceLid = fields.sourceLid;
  completion.grh = (flags & WITH_GRH) !== 0;
  if (flags & WITH_IMM) completion.imm = fields.immediate;
  if (flags & WITH_INVALIDATE) completion.invalidatedRkey = fields.immediate;
  if (fields.sourceGid) completion.sourceGid = formatGid(fields.sourceGid);
  return completion;
}
