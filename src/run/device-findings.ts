/** Mistakes that are in no WQE's bytes, and that only the device sees. */

import { scratchContext } from '../sandbox/queue-context.js';
import { sandbox } from '../sandbox/sandbox.js';
import { type Finding, readFindings } from '../wqe/findings.js';
import type { EventOf } from './events.js';

type FaultEvent = EventOf<'fault'>;

function finding(rule: string, message: string, severity: Finding['severity'] = 'error'): Finding {
  return { rule, severity, field: '', offset: 0, message };
}

function doorbellRecordFinding({ counter, receiveWord = 0, sendWord = 0 }: FaultEvent): Finding {
  sandbox().exports.checkDoorbell(receiveWord, sendWord, scratchContext({ ring: { producer: counter } }).address);
  // The record has come right since the device looked.
  const late = 'the doorbell was rung before its record was stored: store the WQE, then the record, then ring';
  return readFindings()[0] ?? finding('doorbell-record', late);
}

export function deviceFinding(event: FaultEvent, blocks = 0): Finding {
  switch (event.fault) {
    case 'doorbell-without-record':
      return doorbellRecordFinding(event);
    case 'record-without-doorbell':
      return finding(
        'missing-doorbell',
        `the doorbell record holds ${event.counter}, but nothing was written to the queue's doorbell page: write the control segment's first 8 bytes there`,
      );
    case 'send-ring-overrun':
      return finding(
        'ring-overrun',
        `the producer counter ${event.counter} is more than the ring's ${blocks} blocks ahead of the card, so WQEs were overwritten: count room in 64-byte blocks, and poll completions first`,
      );
    case 'receive-ring-overrun':
      return finding(
        'receive-ring-overrun',
        "the doorbell record's receive word claims more entries than the receive ring holds: post no more than its size, and keep the send counter at byte 4",
      );
    case 'cq-overrun':
      return finding(
        'cq-overrun',
        "a completion found its queue full, and was lost: poll sooner, store the consumer counter in the CQ's doorbell record, or create a larger CQ",
      );
    case 'not-modelled':
      return finding(
        'not-modelled',
        'the software NIC failed a WQE that it does not model; a card may run it',
        'warning',
      );
  }
}
