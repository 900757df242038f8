import { type Device, type EndpointOptions, openDevice } from '../verbs/index.js';
import { endpointOptions, type PlanOptions, planTraffic } from './plan.js';
import { Requester, type RunHooks, type TrafficReport } from './requester.js';
import { Responder } from './responder.js';

type SetByThePlan = 'transport' | 'operations' | 'bufferSize' | 'pd';

export interface TrafficOptions extends PlanOptions, RunHooks, Omit<EndpointOptions, SetByThePlan> {
  /** An open device, or the name of one. The default is the software NIC. */
  readonly device?: Device | string;
}

/**
 * Connects two queue pairs, runs one operation between them, and checks every completion and payload. A wrong one is
 * counted in the report; a failed completion or a timeout rejects.
 */
export async function runTraffic(options: TrafficOptions = {}): Promise<TrafficReport> {
  using opened = typeof options.device === 'object' ? undefined : openDevice(options.device);
  const device = opened ?? (options.device as Device);
  const plan = planTraffic(device, options);
  const { transport, ...chosen } = options;
  using pair = device.loopback({
    ...endpointOptions(device, plan, 'requester', chosen),
    server: endpointOptions(device, plan, 'responder', chosen),
  });
  const responder = new Responder(pair.server, plan);
  return await new Requester(pair.client, plan).run(responder, options);
}
