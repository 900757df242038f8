/** A trace is JSON Lines, and its first line says so. docs/guide/checking.md describes the rest. */
export const TRACE_FORMAT = 'wqekit-trace';
export const TRACE_VERSION = 1;

const HEADER_MARK = new RegExp(`"format"\\s*:\\s*"${TRACE_FORMAT}"`);
/** Room for a title above the header. */
const HEAD_BYTES = 4096;
const LINE_FEED = 0x0a;

export function isTraceHeader(text: string): boolean {
  return HEADER_MARK.test(text);
}

/** Looks at the start of the input, and gives all of it back. */
export async function sniffTrace(
  source: AsyncGenerator<Uint8Array>,
): Promise<{ isTrace: boolean; chunks: AsyncIterable<Uint8Array> }> {
  const seen: Uint8Array[] = [];
  let head = Buffer.alloc(0);
  // No further than the first line, since a live log may be slow to give another.
  while (head.length < HEAD_BYTES && !head.includes(LINE_FEED)) {
    const next = await source.next();
    if (next.done) break;
    seen.push(next.value);
    head = Buffer.concat([head, next.value.subarray(0, HEAD_BYTES)]);
  }
  async function* whole(): AsyncGenerator<Uint8Array> {
    try {
      yield* seen;
      yield* source;
    } finally {
      await source.return(undefined);
    }
  }
  // Without its zero bytes, UTF-16 reads as ASCII.
  return { isTrace: isTraceHeader(head.toString('latin1').replaceAll('\0', '')), chunks: whole() };
}
