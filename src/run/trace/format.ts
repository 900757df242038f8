/** A trace is JSON Lines, and its first line says so. docs/reference/traces.md describes the rest. */
export const TRACE_FORMAT = 'wqekit-trace';
export const TRACE_VERSION = 1;

const HEADER_MARK = new RegExp(`"format"\\s*:\\s*"${TRACE_FORMAT}"`);

export function isTraceHeader(text: string): boolean {
  return HEADER_MARK.test(text);
}
