// What a user waits for when one WQE is decoded.
import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';

const CLI = fileURLToPath(new URL('../../dist/cli/launcher.cjs', import.meta.url));
const WQE = '0000000a 0001a402 00000008 00000000\n00000200 00001234 00007f00 12340000\n';

// Node 20 reads these certificates at every start, which would pad both sides and flatter the ratio.
const { NODE_EXTRA_CA_CERTS: _, ...env } = process.env;

function wholeProcess(label, args, expected) {
  function sample() {
    const start = performance.now();
    const { status, stdout, stderr } = spawnSync(process.execPath, args, { input: WQE, env, encoding: 'utf8' });
    const elapsed = performance.now() - start;
    if (status !== 0 || !expected.test(stdout)) throw new Error(`${label} gave status ${status}:\n${stdout}${stderr}`);
    return elapsed;
  }
  return { label, sample };
}

export const cases = [
  {
    name: 'start-decode',
    work: 'wqekit decode of one WQE, whole process',
    unit: 'ms',
    target: { atMost: 2.5 },
    samples: 31,
    setup: () => ({
      ours: wholeProcess('wqekit', [CLI, 'decode'], /lkey.*1234/),
      peer: wholeProcess('node -e 0', ['-e', '0'], /^$/),
    }),
  },
];
