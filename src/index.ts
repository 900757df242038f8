export { EnvironmentError, InputError } from './errors.js';
