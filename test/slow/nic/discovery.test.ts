import { expect, test } from 'vitest';
import { cliPath, mustRun } from '../../support/process.js';

// A private mount namespace in which sysfs and /dev show a ConnectX. It can be listed, though not opened.
const WITH_A_REAL_CARD = `
  mount -t tmpfs none /sys/class && mount -t tmpfs none /dev
  mkdir -p /sys/class/infiniband_verbs/uverbs0 /sys/class/infiniband/mlx5_0/device /dev/infiniband
  touch /dev/infiniband/uverbs0 /dev/null
  (cd /sys/class/infiniband_verbs && echo 6 > abi_version && cd uverbs0 && echo mlx5_0 > ibdev && echo 231:192 > dev && echo 1 > abi_version)
  echo pci:v000015B3d00001017sv00000000sd00000000bc02sc07i00 > /sys/class/infiniband/mlx5_0/device/modalias
  exec "$@"`;

async function besideARealCard(args: string[]) {
  const command = ['unshare', '-rm', 'sh', '-ec', WITH_A_REAL_CARD, 'sh', process.execPath, ...args];
  return (await mustRun(command)).stdout;
}

test('the preload lists the software card first, and real cards after it', async () => {
  const listing = await besideARealCard([cliPath, 'run', '--', 'ibv_devices']);
  expect(listing.match(/mlx5_\w+/g)).toEqual(['mlx5_soft0', 'mlx5_0']);
});

test('real cards stay listed once the hooks are loaded in Node', async () => {
  const program = `
    import { listDevices, openDevice } from 'wqekit';
    openDevice().close();
    console.log(listDevices().map((device) => device.name).join());`;
  expect(await besideARealCard(['--input-type=module', '-e', program])).toMatch(/^mlx5_0,.*mlx5_soft0/);
});
