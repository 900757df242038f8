// `wqekit/dump`: reads logs and hex dumps as people paste them. It needs nothing native, and runs in a browser too.
export { InputError } from '../base/errors.js';
export type { Cause, Explanation } from '../causes/explanation.js';
export type { DumpCommand, DumpCqe, DumpEntry, DumpEvent, DumpWqe, EfaCqe, LogEntry, ReportedCqe } from './entry.js';
export { type ExplainOptions, explain } from './explain.js';
export type { Origin, Problem } from './found.js';
export { type DumpOptions, parseDump, readDump } from './reader.js';
