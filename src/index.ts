export { EnvironmentError, InputError } from './errors.js';
export * from './wqe/index.js';
