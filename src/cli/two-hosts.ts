/** `wqekit traffic --listen` and `--connect`. */
import { InputError } from '../base/errors.js';
import type { TrafficOptions } from '../traffic/index.js';
import { formatAddress, parseAddress, type TcpAddress } from '../traffic/two-hosts/address.js';
import { connectForTraffic } from '../traffic/two-hosts/connect.js';
import { newToken } from '../traffic/two-hosts/handshake.js';
import { listenForTraffic } from '../traffic/two-hosts/listen.js';
import type { TwoHostReport } from '../traffic/two-hosts/messages.js';
import { printNote } from './output.js';

export interface TwoHostFlags extends Omit<TrafficOptions, 'device'> {
  readonly device?: string;
  readonly listen?: string | true;
  readonly connect?: string;
  readonly token?: string;
  readonly wait: number;
}

export async function runBetweenHosts({
  listen,
  connect,
  token,
  wait,
  ...options
}: TwoHostFlags): Promise<TwoHostReport> {
  const given = (token ?? process.env.WQEKIT_TOKEN)?.trim() || undefined;
  if (connect !== undefined) {
    const address = parseAddress(connect);
    if (given) return connectForTraffic({ ...options, address, token: given });
    throw new InputError("--connect needs the listener's token, in WQEKIT_TOKEN or with --token");
  }
  const chosen = given ?? newToken();
  const onListening = (address: TcpAddress): void => {
    printNote(`listening on ${formatAddress(address)}`);
    if (!given) printNote(`the other side needs WQEKIT_TOKEN=${chosen}`);
  };
  return listenForTraffic({
    ...options,
    address: parseAddress(typeof listen === 'string' ? listen : ''),
    token: chosen,
    waitSeconds: wait,
    onListening,
    onRefused: (reason) => printNote(`${reason}; still listening`),
  });
}
