// Finding and opening devices. A process that names only real cards never loads the software NIC.
import { constants } from 'node:os';
import { integer, MAX_I32 } from '../base/values.js';
import { Device } from './device.js';
import { CANNOT_IMPORT, type ExportedDevice } from './exported.js';
import { addon } from './native/addon.js';
import type { OpenedDevice } from './native/calls.js';
import { explaining, VerbsError } from './native/errors.js';
import { softwareNic } from './software-nic.js';

export const DEFAULT_DEVICE = 'mlx5_soft0';
const SOFTWARE_DEVICES: readonly string[] = [DEFAULT_DEVICE, 'efa_soft0'];

export interface DeviceInfo {
  readonly name: string;
  readonly simulated: boolean;
}

/** The machine's cards, then the software NIC's. */
export function listDevices(): DeviceInfo[] {
  const names = new Set([...addon().listDevices(), ...SOFTWARE_DEVICES]);
  return [...names]
    .map((name) => ({ name, simulated: softwareNic.isSimulated(name) }))
    .sort((a, b) => Number(a.simulated) - Number(b.simulated));
}

function adopt(opened: OpenedDevice): Device {
  try {
    return new Device(opened);
  } catch (error) {
    addon().close(opened.handle);
    throw error;
  }
}

/** Opens the named device, or the software NIC when there is no name. A missing device is an error. */
export function openDevice(name: string = DEFAULT_DEVICE): Device {
  if (typeof name !== 'string') throw new TypeError(`the device's name must be a string, not ${typeof name}`);
  const calls = addon();
  if (softwareNic.isSimulated(name)) softwareNic.load(name);
  const opened = calls.openDevice(name);
  if (opened) return adopt(opened);
  // libibverbs leaves a device out of its list when it cannot open the device's files.
  if (softwareNic.isSimulated(name)) {
    const cause = `libibverbs cannot find ${name}, as when the process has too many open files; see \`ulimit -n\``;
    throw new VerbsError('ibv_open_device', constants.errno.ENODEV, cause);
  }
  const known = listDevices().map((device) => device.name);
  const reason = `there is no device named ${JSON.stringify(name)}. The devices are: ${known.join(', ')}`;
  throw new VerbsError('ibv_open_device', constants.errno.ENODEV, reason);
}

/** A second context on an exported device, through which its objects can be imported. */
export function importDevice({ descriptor }: ExportedDevice): Device {
  integer('descriptor', descriptor, 0, MAX_I32);
  const explain = ({ code }: VerbsError): string | undefined => {
    if (code === 'EOPNOTSUPP') return CANNOT_IMPORT;
    if (!['EBADF', 'EINVAL', 'ENODEV'].includes(code)) return undefined;
    return `descriptor ${descriptor} is stale: it is not that of an open device in this process`;
  };
  return adopt(explaining(() => addon().importDevice(descriptor), explain));
}
