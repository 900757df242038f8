export { records } from './records/check.js';
