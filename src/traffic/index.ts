export type { TrafficOp, TrafficPath, TrafficTransport } from './plan.js';
export type { TrafficReport } from './requester.js';
export { runTraffic, type TrafficOptions } from './run.js';
