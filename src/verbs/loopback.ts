import type { Device } from './device.js';
import { type Endpoint, type EndpointOptions, peerTransport } from './endpoint.js';
import { closingOnFailure } from './resource.js';

export interface LoopbackOptions extends EndpointOptions {
  /** Options in which the server differs from the client. */
  readonly server?: EndpointOptions;
}

/** Two endpoints of one device, connected to each other. With XRC and DC, only the client sends. */
export class Loopback implements Disposable {
  private constructor(
    readonly client: Endpoint,
    readonly server: Endpoint,
  ) {}

  /** @internal */
  static create(device: Device, { server: differences, ...options }: LoopbackOptions): Loopback {
    return closingOnFailure((made) => {
      const client = device.createEndpoint(options);
      made.push(client);
      const transport = peerTransport(client.qp.transport);
      const server = device.createEndpoint({ ...options, transport, ...differences });
      made.push(server);
      client.connect(server.details);
      server.connect(client.details);
      client.trustLocalPeer(server);
      server.trustLocalPeer(client);
      return new Loopback(client, server);
    });
  }

  /** Makes the pair as good as new after an error. Only a shared receive queue keeps what was posted to it. */
  reset(): void {
    // A DC target cannot be reset, and its senders' errors leave it ready.
    const sides = [this.client, this.server].filter(({ qp }) => qp.transport !== 'dct');
    const drain = (): void => {
      for (const { cq } of [this.client, this.server]) while (cq.poll());
    };
    if (this.client.qp.device.driver.resetsOnlyWhenIdle) drain();
    for (const { qp } of sides) qp.reset();
    drain();
    for (const { qp } of sides) qp.reconnect();
  }

  close(): void {
    this.client.close();
    this.server.close();
  }

  [Symbol.dispose](): void {
    this.close();
  }
}
