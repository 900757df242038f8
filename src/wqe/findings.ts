/** Turns the sandbox's report into findings, and into the completion that they predict. */

import type { Transport } from '../format/opcodes.js';
import { faults, type NumberedFault, ruleTable } from '../format/rules/index.js';
import { type ExpectedStatus, type Rule, type Severity, type Slip, slips } from '../format/rules/rule.js';
import { findField } from '../format/segments/index.js';
import { records } from '../sandbox/records.js';
import { sandbox } from '../sandbox/sandbox.js';
import { readSpans, reportWord, type Span, segmentPaths } from '../sandbox/staging.js';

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

const slipNames = Object.keys(slips) as Slip[];
const rulesByName = new Map(ruleTable.map((rule) => [rule.name, rule]));

export function withSlip(finding: Finding, slip: Slip): Finding {
  return { ...finding, message: `${finding.message}. ${slips[slip]}`, slip };
}

function locate(spans: readonly Span[], segmentOffset: number, name: string): Pick<Finding, 'field' | 'offset'> {
  const position = spans.findIndex((span) => span.offset === segmentOffset);
  const layout = spans[position]?.layout;
  if (layout === undefined || name === '') return { field: '', offset: segmentOffset };
  const path = segmentPaths(spans)[position] as string;
  const field = findField(layout, name);
  if (field === undefined) return { field: path, offset: segmentOffset };
  return { field: `${path}.${field.name}`, offset: segmentOffset + (field.bitOffset >> 3) };
}

/** The findings of the sandbox's last check, errors first. */
export function readFindings(): Finding[] {
  const count = reportWord('findingCount');
  if (count === 0) return [];
  const { view } = sandbox();
  const { offsets, size } = records.FindingRecord;
  const spans = readSpans();
  const findings: Finding[] = [];
  for (let at = reportWord('findings'); findings.length < count; at += size) {
    const { rule, field, message } = faults[view.getUint16(at + offsets.fault, true)] as NumberedFault;
    const finding: Finding = {
      rule: rule.name,
      severity: rule.severity,
      ...locate(spans, view.getUint32(at + offsets.segment, true), field),
      message: message(view.getBigUint64(at + offsets.found, true), view.getBigUint64(at + offsets.expected, true)),
    };
    const slip = slipNames[view.getUint16(at + offsets.slip, true) - 1];
    findings.push(slip === undefined ? finding : withSlip(finding, slip));
  }
  return findings.sort((first, second) => Number(isError(second)) - Number(isError(first)));
}

export function isError(finding: Finding): boolean {
  return finding.severity === 'error';
}

function statusOf(rules: readonly Rule[], unpredictable: boolean): ExpectedStatus {
  const statuses = new Set(rules.map((rule) => rule.completion));
  // A WQE that the card cannot parse fails there, before any key or peer has a say.
  const rivalFormatFault = rules.some(
    (rule) => rule.severity === 'error' && rule.completion === 'unknown' && !rule.remote,
  );
  if (statuses.has('loc_qp_op_err') && !rivalFormatFault) return 'loc_qp_op_err';
  statuses.delete('success');
  // No source says which of several faults a card reports.
  if (unpredictable || statuses.size > 1) return 'unknown';
  const [status = 'success'] = statuses;
  return status;
}

/** Predicts the completion of the WQE that the sandbox checked last. */
export function readExpectation(findings: readonly Finding[], transport: Transport, signaled: boolean): Expectation {
  const acknowledged = transport === 'rc' || transport === 'xrc' || transport === 'dci';
  const broken = findings.map((finding) => rulesByName.get(finding.rule) as Rule);
  const seen = broken.filter((rule) => acknowledged || !rule.remote);
  const status = statusOf(seen, reportWord('unpredictable') !== 0);
  return {
    status,
    completes: signaled || (status !== 'success' && status !== 'unknown'),
    dropped: status === 'success' && seen.length < broken.length,
  };
}
