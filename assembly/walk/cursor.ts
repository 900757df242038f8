// A walk's place in its buffer. Nothing is read before `fits` or `take` has shown that it lies inside.
import { OCTOWORD_BYTES, Segment } from '../layout.generated';
import { addSegment, clearSegments } from '../report';

/** What a walk could not find room for. */
export enum Shortfall {
  None,
  FixedSegment,
  InlineData,
  InlineHeader,
  TranslationList,
}

export let base: usize = 0;
export let offset: u32 = 0;
let end: u32 = 0;

export let shortfall = Shortfall.None;
/** The segment to blame for the shortfall, and where the WQE would have to end. */
export let shortfallSegment: u32 = 0;
export let neededEnd: u32 = 0;

export function start(at: usize, size: u32): void {
  clearSegments();
  base = at;
  offset = 0;
  end = size;
  shortfall = Shortfall.None;
}

export function here(): usize {
  return base + offset;
}

export function remaining(): u32 {
  return end - offset;
}

export function complete(): bool {
  return shortfall === Shortfall.None;
}

/** Whether there is an octoword to look at. */
export function more(): bool {
  return shortfall === Shortfall.None && end - offset >= OCTOWORD_BYTES;
}

// @inline
export function add(type: Segment, size: u32): void {
  addSegment(type, offset, size);
  offset += size;
}

export function fallShort(kind: Shortfall, segment: u32, needed: u32): void {
  shortfall = kind;
  shortfallSegment = segment;
  neededEnd = needed;
}

function miss(size: u32): void {
  if (shortfall === Shortfall.None) fallShort(Shortfall.FixedSegment, 0, offset + size);
  else if (shortfall === Shortfall.FixedSegment) neededEnd += size;
}

/** Takes a segment that must be there. Once one is missing, the later ones only add to the size needed. */
// @inline
export function take(type: Segment, size: u32): bool {
  const fits = shortfall === Shortfall.None && size <= end - offset;
  if (fits) add(type, size);
  else miss(size);
  return fits;
}

/** Takes a segment whose own length field may overstate it. */
export function takeVariable(type: Segment, size: u32, kind: Shortfall): void {
  if (size > remaining()) fallShort(kind, offset, offset + size);
  add(type, min(size, remaining()));
}

export function takeRest(type: Segment): void {
  if (complete() && remaining() > 0) add(type, remaining());
}

/** Accounts for every byte left, up to the buffer's `length`. */
export function finish(length: u32, beyond: Segment): void {
  if (remaining() > 0) add(complete() ? Segment.Unused : Segment.Partial, remaining());
  if (length > offset) add(beyond, length - offset);
}
