import { existsSync, mkdirSync, readdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { runTool } from './tool.js';

const PACKAGES = ['libibverbs1', 'libibverbs-dev', 'ibverbs-providers', 'libnl-3-200', 'libnl-route-3-200'];
const NETWORK_TIMEOUT_MS = 180_000;

/** Options that keep apt's state in `folder`, so that it needs no root and leaves the system's alone. */
function privateAptOptions(folder: string): string[] {
  mkdirSync(join(folder, 'lists', 'partial'), { recursive: true });
  mkdirSync(join(folder, 'cache', 'archives', 'partial'), { recursive: true });
  // The system's update hooks write to its own caches. Only a file, read after the system's, can clear a list.
  const hooks = ['Pre-Invoke', 'Post-Invoke', 'Post-Invoke-Success', 'Post-Invoke-Stats'];
  const config = join(folder, 'apt.conf');
  writeFileSync(config, hooks.map((hook) => `#clear APT::Update::${hook};\n`).join(''));
  const settings = [
    `Dir::State::Lists=${join(folder, 'lists')}`,
    `Dir::Cache=${join(folder, 'cache')}`,
    'Acquire::Languages=none',
    'Debug::NoLocking=true',
  ];
  return ['-qq', '-c', config, ...settings.flatMap((setting) => ['-o', setting])];
}

/** Unpacks the distribution's own rdma-core packages into `destination`, unless that is done already. */
export async function unpackPrivateCopy(destination: string, report: (message: string) => void): Promise<void> {
  if (existsSync(destination)) return;
  report("rdma-core is not installed: unpacking a private copy from the distribution's packages");
  const scratch = `${destination}.partial`;
  rmSync(scratch, { recursive: true, force: true });
  try {
    const apt = ['apt-get', ...privateAptOptions(scratch)];
    const options = { cwd: scratch, timeoutMs: NETWORK_TIMEOUT_MS };
    // One dead third-party source fails the update, yet the packages may still be there to download.
    const updateError = await runTool([...apt, 'update'], options).catch((error: unknown) => error);
    await runTool([...apt, 'download', ...PACKAGES], options).catch((error: unknown) => {
      throw updateError ?? error;
    });
    for (const archive of readdirSync(scratch).filter((name) => name.endsWith('.deb'))) {
      await runTool(['dpkg-deb', '--extract', archive, 'root'], options);
    }
    renameSync(join(scratch, 'root'), destination);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}
