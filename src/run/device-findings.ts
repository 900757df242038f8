/** Mistakes that are in no WQE's bytes, and that only the device sees. */
import { doorbellFindings, type Finding, reportedFinding } from '../wqe/findings.js';
import type { EventOf } from './events.js';

export function deviceFinding(event: EventOf<'fault'>, blocks = 0): Finding {
  const { fault, counter, receiveWord = 0, sendWord = 0 } = event;
  // If the validator finds nothing wrong with the record, it has come right since the device looked.
  const [inRecord] = fault === 'doorbell-without-record' ? doorbellFindings(receiveWord, sendWord, counter) : [];
  return inRecord ?? reportedFinding(fault, { counter, blocks });
}
