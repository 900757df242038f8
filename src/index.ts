export { EnvironmentError, InputError } from './base/errors.js';
export * from './traffic/index.js';
export * from './verbs/index.js';
export * from './wqe/index.js';
