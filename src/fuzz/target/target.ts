import { EnvironmentError, InputError } from '../../base/errors.js';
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
import { StagedWqe } from '../cases/staged-wqe.js';
import type { Profile } from '../model/profile.js';
import { Arena } from './arena.js';
import { SendQueue } from './send-queue.js';
import type { SharedResources } from './shared.js';
import { pairOptions, TargetPair } from './target-pair.js';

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

/** An open device, with a target pair for each transport and way of posting. */
export class Target {
  readonly profile: Profile;
  readonly arena: Arena;
  readonly #shared: SharedResources;
  readonly #path: LoopbackOptions;
  readonly #targetPairs: (TargetPair | undefined)[] = [];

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
    const { client } = device.loopback({ ...pairOptions('rc', false, device), ...this.#path, pd: this.arena.pd });
    this.#shared = {
      device,
      arena: this.arena,
      confined,
      helper: new SendQueue(client, !confined),
      stagedWqes: Array.from({ length: MAX_STEPS }, () => new StagedWqe()),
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
    for (const transport of this.profile.transports) this.#pairOf(transport, false);
  }

  pairFor({ transport, steps }: FuzzCase): TargetPair {
    return this.#pairOf(transport, steps.some(needsDirectRing));
  }

  /** For a target pair whose state is no longer known. The next case gets a new one. */
  discard(targetPair: TargetPair): void {
    this.#targetPairs[this.#targetPairs.indexOf(targetPair)] = undefined;
    targetPair.close();
  }

  #pairOf(transport: FuzzTransport, direct: boolean): TargetPair {
    const position = 2 * fuzzTransports.indexOf(transport) + Number(direct);
    this.#targetPairs[position] ??= new TargetPair(this.#shared, transport, {
      ...pairOptions(transport, direct, this.#shared.device),
      ...(transport === 'eth' ? { port: SOFTWARE_ETHERNET_PORT } : this.#path),
    });
    return this.#targetPairs[position];
  }

  /** Cards differ in their transports. The software NIC has them all, so there a refusal is a failure. */
  #offers(transport: FuzzTransport): boolean {
    if (!this.#shared.confined) return true;
    try {
      return transport !== 'eth' && Boolean(this.#pairOf(transport, false));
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
