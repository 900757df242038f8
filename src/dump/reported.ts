/** Makes the entries for failures that a log gives in words. */

import { explainFailure } from '../causes/causes.js';
import { explainCommand } from '../causes/commands.js';
import { explainEfa } from '../causes/efa.js';
import { explainEvent, isRoutineEvent } from '../causes/events.js';
import type { Explanation } from '../causes/explanation.js';
import { fieldOf, layoutOf } from '../format/segments/index.js';
import { statusOfSyndrome } from '../format/statuses.js';
import { type Finding, reportedFinding } from '../wqe/findings.js';
import type { DumpCommand, DumpEvent, EfaCqe, ReportedCqe } from './entry.js';
import { defined, type Notice, type Origin, type Report } from './found.js';

const SYNDROME_OFFSET = layoutOf('errorHead').size + fieldOf('errorCqe', 'syndrome').bitOffset / 8;
/** Only these can report a failure of an Ethernet queue. Hex that nobody announced may be of any. */
const ETHERNET_PROGRAMS = ['mlx5e', 'DPDK', 'libmlx5', 'DOCA GPUNetIO'];

export function explainReport({ fields, status, side }: Report, { host, peer, program }: Origin): Explanation {
  const isEthernet = program === undefined || ETHERNET_PROGRAMS.includes(program) ? undefined : false;
  const { opcode, syndrome, vendorSyndrome, hardwareSyndrome, wqeOpcode } = fields;
  return explainFailure({
    opcode,
    syndrome,
    vendorSyndrome,
    hardwareSyndrome,
    wqeOpcode,
    status,
    side,
    host,
    peer,
    isEthernet,
  });
}

/** The finding that the sandbox would make of the CQE, had the log printed it. */
function completionFinding({ status, verbsStatus }: Explanation): Finding {
  const place = { field: 'errorCqe.syndrome', offset: SYNDROME_OFFSET };
  return verbsStatus === 'IBV_WC_WR_FLUSH_ERR'
    ? {
        rule: 'completion-flushed',
        severity: 'warning',
        ...place,
        message: 'the log reports a flush: look for the first error',
      }
    : {
        rule: 'completion-error',
        severity: 'error',
        ...place,
        message: `the log reports that a WQE failed: ${status}`,
      };
}

export function reportedCqe(report: Report, origin: Origin): ReportedCqe {
  const explanation = explainReport(report, origin);
  const status = report.status ?? statusOfSyndrome(report.fields.syndrome)?.name;
  return {
    kind: 'cqe',
    ...report.fields,
    ...(status && { status }),
    findings: [completionFinding(explanation)],
    origin,
    explanation,
  };
}

export function efaCqe({ fields, status = 'general_err' }: Report, origin: Origin): EfaCqe {
  const { vendorSyndrome: vendorError, qpn } = fields;
  const explanation = explainEfa(status, vendorError, origin);
  const findings = [{ ...completionFinding(explanation), field: '', offset: 0 }];
  return defined<EfaCqe>({ kind: 'efa-cqe', status, vendorError, qpn, findings, origin, explanation });
}

export function noticed(notice: Notice, origin: Origin): DumpEvent | DumpCommand {
  const explanation = notice.kind === 'event' ? explainEvent(notice, origin) : explainCommand(notice, origin);
  const isFailure = notice.kind === 'command' || !isRoutineEvent(notice.event);
  const findings = isFailure ? [reportedFinding(`logged-${notice.kind}`, { words: explanation.status })] : [];
  return { ...notice, findings, origin, explanation };
}
