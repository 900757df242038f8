/** What the sandbox's last walk or check found. It holds until the next one, on any buffer. */
import type { SegmentLayout } from '../format/field.js';
import { faults, type NumberedFault } from '../format/rules/index.js';
import { type Slip, slips } from '../format/rules/rule.js';
import { layouts } from '../format/segments/index.js';
import { ONLY_WARNINGS, records } from './records/check.js';
import { sandbox } from './sandbox.js';

/** Where a segment lies in its entry. */
export interface PlacedSegment {
  readonly layout: SegmentLayout;
  readonly offset: number;
  readonly size: number;
}

export interface ReportedFault {
  readonly fault: NumberedFault;
  readonly slip: Slip | undefined;
  /** Of the guilty segment. */
  readonly offset: number;
  readonly found: bigint;
  readonly expected: bigint;
}

/** A check gives a verdict, which is 0 when it found nothing. */
export const hasErrors = (verdict: number): boolean => verdict > ONLY_WARNINGS;
export const errorsIn = (verdict: number): number => Math.floor(verdict / (ONLY_WARNINGS + 1));
export const warningsIn = (verdict: number): number => verdict & ONLY_WARNINGS;

const HEADER = records.Report.offsets;
const { offsets: SEGMENT, size: SEGMENT_BYTES } = records.SegmentRecord;
const { offsets: FINDING, size: FINDING_BYTES } = records.FindingRecord;
const slipNames = Object.keys(slips) as Slip[];

/** The members that take a position allocate nothing, for loops that run millions of checks. */
class Report {
  // The report lies in static memory, which this view reaches however the memory grows.
  readonly #view = sandbox().view;
  readonly #header = sandbox().exports.reportAddress();
  readonly #segments = this.#view.getUint32(this.#header + HEADER.segments, true);
  readonly #findings = this.#view.getUint32(this.#header + HEADER.findings, true);

  /** Nobody knows what a card does with this WQE, sound or not. */
  get isUnpredictable(): boolean {
    return this.#view.getUint32(this.#header + HEADER.unpredictable, true) !== 0;
  }

  get segmentCount(): number {
    return this.#view.getUint32(this.#header + HEADER.segmentCount, true);
  }

  get faultCount(): number {
    return this.#view.getUint32(this.#header + HEADER.findingCount, true);
  }

  /** A position in `layouts`. */
  segmentTypeAt(position: number): number {
    return this.#view.getUint16(this.#segments + position * SEGMENT_BYTES + SEGMENT.type, true);
  }

  segmentOffsetAt(position: number): number {
    return this.#view.getUint16(this.#segments + position * SEGMENT_BYTES + SEGMENT.offset, true);
  }

  /** A position in `faults`. */
  faultAt(position: number): number {
    return this.#view.getUint16(this.#findings + position * FINDING_BYTES + FINDING.fault, true);
  }

  slipAt(position: number): Slip | undefined {
    const slip = this.#view.getUint16(this.#findings + position * FINDING_BYTES + FINDING.slip, true);
    return slip === 0 ? undefined : slipNames[slip - 1];
  }

  segments(): PlacedSegment[] {
    const segments: PlacedSegment[] = [];
    for (let position = 0; position < this.segmentCount; position++) {
      segments.push({
        layout: layouts[this.segmentTypeAt(position)] as SegmentLayout,
        offset: this.segmentOffsetAt(position),
        size: this.#view.getUint32(this.#segments + position * SEGMENT_BYTES + SEGMENT.size, true),
      });
    }
    return segments;
  }

  faults(): ReportedFault[] {
    const reported: ReportedFault[] = [];
    for (let position = 0, at = this.#findings; position < this.faultCount; position++, at += FINDING_BYTES) {
      reported.push({
        fault: faults[this.faultAt(position)] as NumberedFault,
        slip: this.slipAt(position),
        offset: this.#view.getUint32(at + FINDING.segment, true),
        found: this.#view.getBigUint64(at + FINDING.found, true),
        expected: this.#view.getBigUint64(at + FINDING.expected, true),
      });
    }
    return reported;
  }
}

let report: Report | undefined;

export function lastReport(): Report {
  report ??= new Report();
  return report;
}
