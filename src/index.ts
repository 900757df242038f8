export { EnvironmentError, InputError } from './base/errors.js';
export type { RunFinding } from './run/findings.js';
export { checkSoftwareNic, type NicCheck } from './run/in-process.js';
export * from './traffic/index.js';
export * from './verbs/index.js';
export * from './wqe/index.js';
