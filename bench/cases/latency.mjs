// Round trips between processes under `wqekit run`, beside TCP on loopback.
import { execFileSync } from 'node:child_process';
import { buildProgram } from '../../scripts/build-program.mjs';
import { BOTH_SIDES, figureFrom, WQEKIT_RUN } from '../support/commands.mjs';

const NANOSECONDS_PER_MICROSECOND = 1000;
const RANKS = 8;
const MPIRUN = `mpirun --allow-run-as-root --oversubscribe --bind-to none -np ${RANKS}`;
const TRANSPORTS = {
  ucx: '--mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any --mca btl self -x UCX_TLS=rc_x,self',
  tcp: '--mca pml ob1 --mca btl self,tcp --mca btl_tcp_if_include lo',
};

const words = (text) => text.split(' ');

function tcpRoundTrip(short) {
  const script = `qperf & qperf -uu -t ${short ? 1 : 2} 127.0.0.1 tcp_lat quit`;
  const sample = async () =>
    (2 * (await figureFrom(['sh', '-c', script], /latency += +(\d+) ns/))) / NANOSECONDS_PER_MICROSECOND;
  return { label: 'TCP', sample };
}

/** `share` is the part of a round trip that the program's own figure stands for. */
function roundTrip({ name, work, atMost, command, pattern, share }) {
  return {
    name,
    work,
    unit: 'µs per round trip',
    target: { atMost },
    samples: 5,
    shortSamples: 1,
    async setup({ short }) {
      const whole = [...WQEKIT_RUN, ...(await command(short ? 200 : 20_000, short))];
      const sample = async () => (await figureFrom(whole, pattern)) / share;
      return { ours: { label: 'wqekit run', sample }, peer: tcpRoundTrip(short) };
    },
  };
}

const buildIdle = () => buildProgram(['bench/peers/idle.c']);

export const cases = [
  roundTrip({
    name: 'latency-pingpong',
    work: 'ibv_rc_pingpong at 64 bytes',
    atMost: 0.25,
    command: (rounds) => [...BOTH_SIDES, ...words(`ibv_rc_pingpong -s 64 -n ${5 * rounds}`)],
    pattern: /([\d.]+) usec\/iter/,
    share: 1,
  }),
  roundTrip({
    name: 'latency-write',
    work: "ib_write_lat's mean; it polls memory",
    atMost: 2,
    command: (rounds) => [...BOTH_SIDES, ...words(`ib_write_lat -F -n ${rounds}`)],
    pattern: /^ 2 +\d+(?:\s+[\d.]+){3}\s+([\d.]+)/m,
    share: 0.5,
  }),
  roundTrip({
    name: 'latency-ucx',
    work: "the mean of UCX's am_lat on rc_mlx5; it writes its own ring and polls memory",
    atMost: 2,
    command: (rounds) => [
      ...BOTH_SIDES,
      ...words(`ucx_perftest -d mlx5_soft0:1 -x rc_mlx5 -t am_lat -f -w 100 -n ${rounds}`),
    ],
    pattern: /^(?:Final:)? +\d+(?: +[\d.]+){2} +([\d.]+)/m,
    share: 0.5,
  }),
  roundTrip({
    name: 'latency-first',
    work: 'the first write to another process after a second of idleness, until its completion',
    atMost: 4,
    command: async (_, short) => [await buildIdle(), short ? '1' : '3'],
    pattern: /first write: ([\d.]+) us/,
    share: 1,
  }),
  {
    name: 'latency-allreduce',
    work: `Open MPI's allreduce of one number over ${RANKS} ranks`,
    unit: 'µs',
    samples: 3,
    shortSamples: 1,
    async setup({ short }) {
      const flagsFor = (step) => words(execFileSync('mpicc', [`--showme:${step}`], { encoding: 'utf8' }).trim());
      const program = await buildProgram(['bench/peers/allreduce.c'], {
        compileFlags: flagsFor('compile'),
        linkFlags: flagsFor('link'),
      });
      const side = (label, start, transport) => {
        const command = [...start, ...words(`${MPIRUN} ${transport}`), program, short ? '20' : '2000'];
        return { label, sample: () => figureFrom(command, /allreduce: ([\d.]+) us/) };
      };
      return { ours: side('UCX under wqekit run', WQEKIT_RUN, TRANSPORTS.ucx), peer: side('TCP', [], TRANSPORTS.tcp) };
    },
  },
  {
    name: 'latency-idle',
    work: 'what an idle device with a connected queue pair takes of a core',
    unit: '%',
    target: { atMost: 1 },
    samples: 3,
    shortSamples: 1,
    async setup({ short }) {
      const command = [...WQEKIT_RUN, await buildIdle(), short ? '1' : '3'];
      return { ours: { label: 'wqekit run', sample: () => figureFrom(command, /idle: ([\d.]+)%/) } };
    },
  },
];
