// What the last walk and check found. It lies in static memory, where TypeScript reads it.
import { Fault, FIRST_WARNING, Segment, Slip } from './layout.generated';
import { FindingRecord, Report, SegmentRecord } from './records.generated';

// The most segments come from 8-byte MTT entries, and no octoword gives more than four findings.
const MAX_SEGMENTS = 160;
const MAX_FINDINGS = 288;
const FINDING_BYTES = i32(offsetof<FindingRecord>());
const SEGMENT_BYTES = i32(offsetof<SegmentRecord>());

const REPORT = memory.data(offsetof<Report>(), 16);
const FINDINGS = memory.data(MAX_FINDINGS * FINDING_BYTES, 16);
const SEGMENTS = memory.data(MAX_SEGMENTS * SEGMENT_BYTES, 16);

/** A verdict counts warnings in its low 16 bits and errors above them. */
const ONE_ERROR: u32 = 1 << 16;
let tally: u32 = 0;

function header(): Report {
  return changetype<Report>(REPORT);
}

export function reportAddress(): usize {
  header().findings = FINDINGS;
  header().segments = SEGMENTS;
  return REPORT;
}

export function clearFindings(): void {
  header().findingCount = 0;
  header().unpredictable = 0;
  tally = 0;
}

export function verdict(): u32 {
  return tally;
}

export function markUnpredictable(): void {
  header().unpredictable = 1;
}

/** `segment` is the offset of the guilty segment; the rule table names the field and words the two values. */
export function report(fault: Fault, segment: u32, found: u64 = 0, expected: u64 = 0, slip: Slip = Slip.None): void {
  tally += fault < FIRST_WARNING ? ONE_ERROR : 1;
  const count = header().findingCount;
  if (count >= u32(MAX_FINDINGS)) return;
  const finding = changetype<FindingRecord>(FINDINGS + count * FINDING_BYTES);
  finding.fault = u16(fault);
  finding.slip = u16(slip);
  finding.segment = segment;
  finding.found = found;
  finding.expected = expected;
  header().findingCount = count + 1;
}

export function clearSegments(): void {
  header().segmentCount = 0;
}

export function segmentCount(): u32 {
  return header().segmentCount;
}

export function segmentAt(position: u32): SegmentRecord {
  return changetype<SegmentRecord>(SEGMENTS + position * SEGMENT_BYTES);
}

// @inline
export function addSegment(type: Segment, offset: u32, size: u32): void {
  const count = header().segmentCount;
  if (count >= u32(MAX_SEGMENTS)) return;
  const segment = segmentAt(count);
  segment.type = u16(type);
  segment.offset = u16(offset);
  segment.size = size;
  header().segmentCount = count + 1;
}
