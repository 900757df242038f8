/** Hands bytes to the sandbox, and reads back the segments that it found. */

import { notOneOf } from '../base/values.js';
import type { SegmentLayout } from '../format/field.js';
import { type Transport, transports } from '../format/opcodes.js';
import { layouts } from '../format/segments/index.js';
import { records } from './records.js';
import { sandbox } from './sandbox.js';

/** A WQE has at most 1008 bytes. This leaves room for a dump that shows the blocks after it. */
export const MAX_ENTRY_BYTES = 65_536;

export interface Span {
  readonly layout: SegmentLayout;
  readonly offset: number;
  readonly size: number;
}

let stagingAddress = 0;

/** The address of the staging area, which holds `size` bytes until the next call. */
export function stagingArea(size: number): number {
  if (size > MAX_ENTRY_BYTES) {
    throw new RangeError(`${size} bytes are too many for one entry: the limit is ${MAX_ENTRY_BYTES}`);
  }
  stagingAddress ||= sandbox().allocate(MAX_ENTRY_BYTES);
  return stagingAddress;
}

export function stage(bytes: Uint8Array): number {
  const at = stagingArea(bytes.length);
  sandbox().bytes.set(bytes, at);
  return at;
}

export function transportNumber(transport: Transport): number {
  const position = transports.indexOf(transport);
  return position >= 0 ? position : notOneOf(transport, 'transport', transports);
}

export function reportWord(member: keyof typeof records.Report.offsets): number {
  const { view, exports } = sandbox();
  return view.getUint32(exports.reportAddress() + records.Report.offsets[member], true);
}

/** The segments of the last walk or check. */
export function readSpans(): Span[] {
  const { view } = sandbox();
  const { offsets, size } = records.SegmentRecord;
  const spans: Span[] = [];
  for (let at = reportWord('segments'), left = reportWord('segmentCount'); left > 0; left--, at += size) {
    spans.push({
      layout: layouts[view.getUint16(at + offsets.type, true)] as SegmentLayout,
      offset: view.getUint16(at + offsets.offset, true),
      size: view.getUint32(at + offsets.size, true),
    });
  }
  return spans;
}

export function walk(bytes: Uint8Array, transport: Transport): Span[] {
  sandbox().exports.walkWqe(stage(bytes), bytes.length, transportNumber(transport));
  return readSpans();
}

/** How paths name each segment: `ctrl`, `data[0]`, `data[1]`. */
export function segmentPaths(spans: readonly Span[]): string[] {
  const seen = new Map<SegmentLayout, number>();
  return spans.map(({ layout }) => {
    const earlier = seen.get(layout) ?? 0;
    seen.set(layout, earlier + 1);
    return layout.repeats || earlier > 0 ? `${layout.type}[${earlier}]` : layout.type;
  });
}
