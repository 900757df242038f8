import { expect, test } from 'vitest';
import { cliPath, isolated, mustRun } from '../../support/process.js';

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

async function onTheNic(script: string) {
  const command = [process.execPath, cliPath, 'run', '--', 'sh', '-ec', `PATH=$PATH:/usr/sbin; ${script}`];
  return (await mustRun(isolated(command))).stdout;
}

test('rdma link shows each port', async () => {
  const up = { ifname: 'mlx5_soft0', state: 'ACTIVE', physical_state: 'LINK_UP' };
  expect(JSON.parse(await onTheNic('rdma link show -j'))).toMatchObject([
    { ...up, port: 1, subnet_prefix: 'fe80:0000:0000:0000', lid: expect.any(Number) },
    { ...up, port: 2, netdev: 'lo' },
  ]);
});

test('rdma dev shows real cards after the software card', async () => {
  const listing = await besideARealCard([cliPath, 'run', '--', 'rdma', 'dev', 'show', '-j']);
  expect(JSON.parse(listing).map(({ ifname }: { ifname: string }) => ifname)).toEqual(['mlx5_soft0', 'mlx5_0']);
});

test('ibstat and ibstatus show both ports', async () => {
  const ports = /Port 1:\s+State: Active.*layer: InfiniBand\s+Port 2:\s+State: Active.*layer: Ethernet/s;
  expect(await onTheNic('ibstat')).toMatch(ports);
  expect((await onTheNic('ibstatus')).match(/'mlx5_soft0' port \d status:\s+default gid:\s+fe80:/g)).toHaveLength(2);
});

test('sysfs can be listed and followed, and not written', async () => {
  const script = `card=/sys/class/infiniband/mlx5_soft0
    ls $card/ports $card/device/net
    basename "$(readlink -f $card/device)"
    cat $card/ports/2/../1/link_layer
    echo 1 2>/dev/null >$card/node_desc || echo refused`;
  const words = (await onTheNic(script)).split('\n').filter((line) => line !== '' && !line.endsWith(':'));
  expect(words).toEqual(['lo', '1', '2', 'function', 'InfiniBand', 'refused']);
});

test('real cards stay in the listing of sysfs', async () => {
  expect(await besideARealCard([cliPath, 'run', '--', 'ls', '/sys/class/infiniband'])).toBe('mlx5_0\nmlx5_soft0\n');
});
