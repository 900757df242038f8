import type { Command } from 'commander';
import { hex } from '../../base/hex.js';
import {
  type DeviceInfo,
  type GidEntry,
  listDevices,
  openDevice,
  type PortAttributes,
  VerbsError,
} from '../../verbs/index.js';
import { ensureNative } from '../native.js';
import { colors, printJson, printLine } from '../output.js';

const HELP = `
The machine's cards come first, then the software NIC's. Give a name to the
--device option of traffic or fuzz, and a GID's index to --gid-index.

Examples:
  $ wqekit devices
  $ wqekit devices --json`;

interface PortSummary extends PortAttributes {
  readonly port: number;
  readonly gids: readonly GidEntry[];
}

interface DeviceSummary extends DeviceInfo {
  /** Why it could not be opened. The rest is then absent. */
  readonly error?: string;
  readonly provider?: string;
  readonly firmware?: string;
  readonly guid?: string;
  readonly rawWqe?: boolean;
  readonly maxDmSize?: number;
  readonly ports?: readonly PortSummary[];
}

function summarize(info: DeviceInfo): DeviceSummary {
  try {
    using device = openDevice(info.name);
    const { firmware, guid, portCount, maxDmSize } = device.query();
    const ports = Array.from({ length: portCount }, (_, index) => index + 1).map((port) => ({
      port,
      ...device.queryPort(port),
      gids: device.queryGids(port),
    }));
    const { provider } = device;
    const hexGuid = hex(guid, 16);
    return { ...info, provider, firmware, guid: hexGuid, rawWqe: provider === 'mlx5', maxDmSize, ports };
  } catch (error) {
    // One card that we may not open should not hide the others.
    if (error instanceof VerbsError) return { ...info, error: error.message };
    throw error;
  }
}

function printSummary({ name, simulated, error, firmware, guid, rawWqe, maxDmSize, ports = [] }: DeviceSummary): void {
  printLine(`${colors.bold(name)}${simulated ? ' (simulated)' : ''}`);
  const posting = rawWqe ? 'raw WQEs' : 'no raw WQEs';
  printLine(`  ${error ?? `firmware ${firmware}, GUID ${guid}, ${posting}, ${maxDmSize} bytes of device memory`}`);
  for (const { port, state, linkLayer, lid, activeMtu, gids } of ports) {
    printLine(`  port ${port}: ${state}, ${linkLayer}, MTU ${activeMtu}${lid ? `, LID ${lid}` : ''}`);
    for (const { index, gid, type } of gids) printLine(`    GID ${index}: ${gid} (${type})`);
  }
}

async function devices({ json }: { json?: boolean }): Promise<void> {
  await ensureNative();
  for (const info of listDevices()) (json ? printJson : printSummary)(summarize(info));
}

export function register(program: Command): void {
  program
    .command('devices')
    .description('list real and simulated devices, with their ports and GIDs')
    .option('--json', 'print a line of JSON for each')
    .addHelpText('after', HELP)
    .action(devices);
}
