/**
 * The layout table. The sandbox's accessors, the decoder, the views and the reference page all follow from it
 * (see scripts/generate.mjs), so an offset is written nowhere else.
 */
import { type Field, opaque, type SegmentLayout } from '../field.js';
import { cqeSegments } from './cqe.js';
import { receiveSegments, sendSegments } from './send.js';
import { umrSegments } from './umr.js';

export const opaqueSegments: readonly SegmentLayout[] = [
  opaque('body', 'Body whose layout is not public'),
  opaque('operands', 'Masked atomic operands of more than 8 bytes'),
  opaque('bsf', 'Byte stream format: signature or crypto settings'),
  opaque('tls', 'TLS offload parameters'),
  opaque('flowTable', 'Steering table access'),
  opaque('aso', 'Advanced steering operation'),
  opaque('transpose', 'Transpose parameters'),
  opaque('padding', 'Padding'),
  opaque('unused', 'Counted by ds or the stride, but not read'),
  opaque('partial', 'Start of a segment that is cut off'),
  opaque('trailing', 'Bytes past the end that ds gives'),
  opaque('payload', 'Payload scattered into the CQE'),
  opaque('compressed', 'Compressed completions'),
];

export const wqeSegments: readonly SegmentLayout[] = [...sendSegments, ...umrSegments, ...receiveSegments];

/** A layout's position here is its number in the sandbox. */
export const layouts: readonly SegmentLayout[] = [...wqeSegments, ...cqeSegments, ...opaqueSegments];

const byType = new Map(layouts.map((layout) => [layout.type, layout]));

export function findLayout(type: string): SegmentLayout | undefined {
  return byType.get(type);
}

export function layoutOf(type: string): SegmentLayout {
  const layout = byType.get(type);
  if (layout === undefined) throw new RangeError(`there is no segment type ${JSON.stringify(type)}`);
  return layout;
}

/** Finds a field or packed word by its hardware name or its key. */
export function findField(layout: SegmentLayout, name: string): Field | undefined {
  const matches = (candidate: Field): boolean => candidate.name === name || candidate.key === name;
  return layout.fields.find(matches) ?? layout.packed.find(matches);
}

export function fieldOf(type: string, name: string): Field {
  const found = findField(layoutOf(type), name);
  if (found === undefined) throw new RangeError(`a ${type} segment has no field ${JSON.stringify(name)}`);
  return found;
}

/** How paths name each segment: `ctrl`, `data[0]`, `data[1]`. */
export function segmentPaths(segments: readonly { readonly layout: SegmentLayout }[]): string[] {
  const seen = new Map<SegmentLayout, number>();
  return segments.map(({ layout }) => {
    const earlier = seen.get(layout) ?? 0;
    seen.set(layout, earlier + 1);
    return layout.repeats || earlier > 0 ? `${layout.type}[${earlier}]` : layout.type;
  });
}
