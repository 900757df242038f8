// Builds the libFuzzer targets: the software NIC's own sources, with coverage and sanitizers, in one program each.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { isUpToDate, runStep } from '../../dist/setup/compiler.js';
import { compileAll } from '../../dist/setup/precompiled.js';
import { root } from '../tools.mjs';

export const targets = ['wqe', 'command', 'firmware'];
export const buildFolder = join(root, 'build/libfuzzer');
export const harnessFolder = join(root, 'test/fuzz/libfuzzer');

const SANITIZERS = 'address,undefined';
// Neither the targets nor the sanitizers need a tracer or Node, and the hooks on memory and signals would displace theirs.
const LEFT_OUT = /^(node|tap)\/|^preload\/(memory|threads)\./;

function objectStep(source, name, flags = []) {
  return {
    output: join(buildFolder, 'objects', name.replace(/\.cpp$/, '.o')),
    inputs: [source],
    isOrdinary: flags.length === 0,
    flags: [
      ...['-c', '-std=c++17', '-O1', '-gline-tables-only', '-Wall', '-Wextra', '-I', join(root, 'native')],
      ...[`-fsanitize=fuzzer-no-link,${SANITIZERS}`, '-fno-sanitize-recover=all', ...flags],
    ],
  };
}

function nicSteps() {
  const folder = join(root, 'native/nic');
  const names = readdirSync(folder, { recursive: true }).filter(
    (name) => name.endsWith('.cpp') && !LEFT_OUT.test(name),
  );
  // The hooks lead ioctl to the harness, which can then record what libibverbs sends. They run before the sanitizers do.
  const hooks = ['-DIoctl=ObservedIoctl', '-fno-sanitize=all'];
  return names.sort().map((name) => objectStep(join(folder, name), name, name.startsWith('preload/') ? hooks : []));
}

/** Gives the path of each target's program. It needs clang, which FUZZ_CXX may name. */
export async function buildTargets() {
  process.env.CXX = process.env.FUZZ_CXX ?? 'clang++';
  const harness = (name) => objectStep(join(harnessFolder, `${name}.cpp`), `harness/${name}.cpp`);
  const shared = [...nicSteps(), harness('verbs')];
  const own = targets.map(harness);
  await compileAll(
    [...shared, ...own].filter((step) => !isUpToDate(step)),
    buildFolder,
    () => {},
  );
  const programs = {};
  for (const [position, target] of targets.entries()) {
    const link = {
      output: join(buildFolder, target),
      inputs: [...shared, own[position]].map(({ output }) => output),
      flags: [`-fsanitize=fuzzer,${SANITIZERS}`, '-rdynamic', '-lmlx5', '-libverbs', '-ldl'],
    };
    if (!isUpToDate(link)) await runStep(link);
    programs[target] = link.output;
  }
  return programs;
}
