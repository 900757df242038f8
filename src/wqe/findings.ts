/** Turns the sandbox's report into findings, and into the completion that they predict. */

import { fetches, type Transport } from '../format/opcodes.js';
import { ruleTable } from '../format/rules/index.js';
import { type ExpectedStatus, type Facts, type Rule, type Severity, type Slip, slips } from '../format/rules/rule.js';
import { findField, segmentPaths } from '../format/segments/index.js';
import { scratchContext } from '../sandbox/queue-context.js';
import { lastReport, type PlacedSegment } from '../sandbox/report.js';

export interface Finding {
  /** Stable. docs/reference/rules.md lists them all. */
  readonly rule: string;
  readonly severity: Severity;
  /** A path such as `data[1].lkey`. Empty when no one field is at fault. */
  readonly field: string;
  /** Of the field's first byte, from the start of the entry. */
  readonly offset: number;
  /** What is wrong and what to change. */
  readonly message: string;
  /** The likely mistake, when the bytes suggest one. */
  readonly slip?: Slip;
}

/** What the sender should see, taking all that the context leaves out to be in order. */
export interface Expectation {
  readonly status: ExpectedStatus;
  /** Whether a CQE is written: always on an error, and on success when the WQE is signalled. */
  readonly completes: boolean;
  /** The sender sees success, but the peer does not take the message (UC and UD). */
  readonly dropped: boolean;
}

const rulesByName = new Map(ruleTable.map((rule) => [rule.name, rule]));

export function withSlip(finding: Finding, slip: Slip): Finding {
  return { ...finding, message: `${finding.message}. ${slips[slip]}`, slip };
}

/** Findings in the part of a WQE that wraps its ring suggest that the writer did not wrap. */
export function withWrapSlip(findings: readonly Finding[], bytesBeforeEnd: number): Finding[] {
  return findings.map((finding) =>
    finding.offset >= bytesBeforeEnd && !finding.slip ? withSlip(finding, 'not-wrapped') : finding,
  );
}

function locate(
  segments: readonly PlacedSegment[],
  segmentOffset: number,
  name: string,
): Pick<Finding, 'field' | 'offset'> {
  const position = segments.findIndex((placed) => placed.offset === segmentOffset);
  const layout = segments[position]?.layout;
  if (layout === undefined || name === '') return { field: '', offset: segmentOffset };
  const path = segmentPaths(segments)[position] as string;
  const field = findField(layout, name);
  if (field === undefined) return { field: path, offset: segmentOffset };
  return { field: `${path}.${field.name}`, offset: segmentOffset + (field.bitOffset >> 3) };
}

/** The findings of the sandbox's last check, errors first. */
export function readFindings(): Finding[] {
  const report = lastReport();
  if (report.faultCount === 0) return [];
  const segments = report.segments();
  const findings = report.faults().map(({ fault: { rule, field, message }, slip, offset, found, expected }) => {
    const place = locate(segments, offset, field);
    const finding = { rule: rule.name, severity: rule.severity, ...place, message: message(found, expected) };
    return slip === undefined ? finding : withSlip(finding, slip);
  });
  return findings.sort((first, second) => Number(isError(second)) - Number(isError(first)));
}

/** The finding for what a run reported under this name. Throws a RangeError if no rule has such a report. */
export function reportedFinding(name: string, facts: Facts = {}): Finding {
  const rule = ruleTable.find(({ reports }) => reports !== undefined && Object.hasOwn(reports, name));
  const message = rule?.reports?.[name]?.(facts);
  if (rule === undefined || message === undefined)
    throw new RangeError(`no rule knows the report ${JSON.stringify(name)}`);
  return { rule: rule.name, severity: rule.severity, field: '', offset: 0, message };
}

/** Checks a doorbell record's two words, in host order, against the producer counter. */
export function doorbellFindings(receiveWord: number, sendWord: number, producer: number | undefined): Finding[] {
  scratchContext({ ring: { producer } }).checkDoorbell(receiveWord, sendWord);
  return readFindings();
}

export function isError(finding: Finding): boolean {
  return finding.severity === 'error';
}

const LOCAL_KEYS = 'D5';
const REMOTE_KEYS = 'R1';

/**
 * Leaves out the faults that a card never gets to. By google/rdma-unit-test, it checks an atomic's alignment before its
 * rkey, and the lkey of a read or an atomic only when the response comes.
 */
function metFirst(rules: readonly Rule[], opcode: number): readonly Rule[] {
  if (!rules.some(({ remote }) => remote) || !fetches(opcode)) return rules;
  const isMisaligned = rules.some(({ name }) => name === 'atomic-misaligned');
  return rules.filter(({ id }) => id !== LOCAL_KEYS && !(isMisaligned && id === REMOTE_KEYS));
}

function statusOf(rules: readonly Rule[], unpredictable: boolean): ExpectedStatus {
  const statuses = new Set(rules.map((rule) => rule.completion));
  // A WQE that the card cannot parse fails there, before any key or peer has a say.
  const rivalFormatFault = rules.some(
    (rule) => rule.severity === 'error' && rule.completion === 'unknown' && !rule.remote,
  );
  if (statuses.has('loc_qp_op_err') && !rivalFormatFault) return 'loc_qp_op_err';
  statuses.delete('success');
  // No source says which of the remaining faults a card reports.
  if (unpredictable || statuses.size > 1) return 'unknown';
  const [status = 'success'] = statuses;
  return status;
}

/** Predicts the completion of the WQE that the sandbox checked last. */
export function readExpectation(
  findings: readonly Finding[],
  transport: Transport,
  opcode: number,
  signaled: boolean,
): Expectation {
  const acknowledged = transport === 'rc' || transport === 'xrc' || transport === 'dci';
  const broken = findings.map((finding) => rulesByName.get(finding.rule) as Rule);
  const seen = broken.filter((rule) => acknowledged || !rule.remote);
  const status = statusOf(metFirst(seen, opcode), lastReport().isUnpredictable);
  return {
    status,
    completes: signaled || (status !== 'success' && status !== 'unknown'),
    dropped: status === 'success' && seen.length < broken.length,
  };
}
