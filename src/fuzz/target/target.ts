import { EnvironmentError, InputError } from '../../errors.js';
import { type Device, type LoopbackOptions, openDevice, softwareNic, VerbsError } from '../../verbs/index.js';
import {
  claimedBytes,
  type FuzzCase,
  type FuzzTransport,
  fuzzTransports,
  MAX_STEPS,
  type Step,
} from '../cases/case.js';
import { SLOT_BYTES } from '../cases/ordinary.js';
import { Slate } from '../cases/slate.js';
import type { Profile } from '../model/profile.js';
import { Arena } from './arena.js';
import { Lane, laneOptions } from './lane.js';
import { SendQueue } from './send-queue.js';
import type { Site } from './site.js';

export interface TargetOptions {
  readonly device: string;
  readonly port?: number;
  readonly gidIndex?: number;
  /** Treats the device as a real card, even a simulated one. */
  readonly confined: boolean;
  readonly transports?: readonly FuzzTransport[];
}

const SOFTWARE_ETHERNET_PORT = 2;

/** libmlx5 rewrites the index, counts a WQE with ds 0 without sending it, and lets a large one overrun its slot. */
function needsDirectRing(step: Step): boolean {
  const size = claimedBytes(step);
  return step.via === 'ring' || size === 0 || size > SLOT_BYTES;
}

/** An open device, with a lane for each transport and way of posting. */
export class Target {
  readonly profile: Profile;
  readonly arena: Arena;
  readonly #site: Site;
  readonly #path: LoopbackOptions;
  readonly #lanes: (Lane | undefined)[] = [];

  constructor({ device: name, port = 1, gidIndex, confined, transports }: TargetOptions) {
    if (confined && transports?.includes('eth'))
      throw new InputError('eth is never fuzzed on a real card: its frames would leave the port');
    const device = openDevice(name);
    if (device.provider !== 'mlx5')
      throw new EnvironmentError(`fuzzing posts raw mlx5 WQEs, and ${name} is not an mlx5 device`);
    if (!confined) {
      softwareNic.setMode('stepped');
      softwareNic.captureFrames();
    }
    const { linkLayer, activeMtu } = portOf(device, port);
    this.#path = { port, gidIndex };
    this.arena = new Arena(device);
    const { client } = device.loopback({ ...laneOptions('rc', false, device), ...this.#path, pd: this.arena.pd });
    this.#site = {
      device,
      arena: this.arena,
      confined,
      helper: new SendQueue(client, !confined),
      slates: Array.from({ length: MAX_STEPS }, () => new Slate()),
    };
    const { firmware, vendorId, partId, maxMemcpyLength } = device.attributes;
    this.profile = {
      device: name,
      simulated: device.simulated,
      confined,
      firmware,
      vendorId,
      partId,
      linkLayer: linkLayer === 'ethernet' ? 'roce' : 'ib',
      mtu: activeMtu,
      maxMemcpyBytes: maxMemcpyLength,
      transports: fuzzTransports.filter((transport) =>
        transports ? transports.includes(transport) : this.#offers(transport),
      ),
    };
    // What cannot be set up is the environment's fault, and must not turn into a finding later.
    for (const transport of this.profile.transports) this.#lane(transport, false);
  }

  laneFor({ transport, steps }: FuzzCase): Lane {
    return this.#lane(transport, steps.some(needsDirectRing));
  }

  /** For a lane whose state is no longer known. The next case gets a new one. */
  discard(lane: Lane): void {
    this.#lanes[this.#lanes.indexOf(lane)] = undefined;
    lane.close();
  }

  #lane(transport: FuzzTransport, direct: boolean): Lane {
    const position = 2 * fuzzTransports.indexOf(transport) + Number(direct);
    this.#lanes[position] ??= new Lane(this.#site, transport, {
      ...laneOptions(transport, direct, this.#site.device),
      ...(transport === 'eth' ? { port: SOFTWARE_ETHERNET_PORT } : this.#path),
    });
    return this.#lanes[position];
  }

  /** Cards differ in their transports. The software NIC has them all, so there a refusal is a failure. */
  #offers(transport: FuzzTransport): boolean {
    if (!this.#site.confined) return true;
    try {
      return transport !== 'eth' && Boolean(this.#lane(transport, false));
    } catch (error) {
      if (error instanceof VerbsError && transport !== 'rc') return false;
      throw error;
    }
  }
}

function portOf(device: Device, port: number): ReturnType<Device['queryPort']> {
  const { portCount } = device.attributes;
  if (port > portCount) throw new EnvironmentError(`${device.name} has no port ${port}: it has ${portCount}`);
  return device.queryPort(port);
}
