/** A trace is JSON Lines, and its first line says so. docs/run.md describes the rest. */
export const TRACE_FORMAT = 'wqekit-trace';
export const TRACE_VERSION = 1;
