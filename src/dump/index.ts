// `wqekit/dump`: reads logs and hex dumps as people paste them. It needs nothing native, and runs in a browser too.
export { InputError } from '../base/errors.js';
export type { Cause, Explanation } from '../causes/causes.js';
export type { DumpCqe, DumpEntry, DumpWqe, ReportedCqe } from './entries.js';
export { type ExplainOptions, explain } from './explain.js';
export type { Origin, Problem } from './found.js';
export { type DumpOptions, parseDump, readDump } from './reader.js';
