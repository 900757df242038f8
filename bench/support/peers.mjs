// Peers are programs that stay running for a whole case. Each reads a request as a line, and answers with a cost.
import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { nativeFile } from '../../dist/setup/artifacts.js';
import { packageRoot } from '../../dist/setup/paths.js';
import { buildProgram } from '../../scripts/build-program.mjs';

function start(program, args, env) {
  const child = spawn(program, args, { stdio: ['pipe', 'pipe', 'inherit'], env: { ...process.env, ...env } });
  // Either shows as the end of the answers.
  child.on('error', () => {});
  child.stdin.on('error', () => {});
  const answers = createInterface({ input: child.stdout })[Symbol.asyncIterator]();

  async function ask(request) {
    child.stdin.write(`${request}\n`);
    const { value, done } = await answers.next();
    if (done) throw new Error(`${[program, ...args].join(' ')} ended before it answered "${request}"`);
    return Number(value);
  }
  return { side: (label, request) => ({ label, sample: () => ask(request) }), close: () => child.stdin.end() };
}

/** Compiles C or C++ files, named from the package root, and starts them on the software NIC. */
export async function startProgram(sources, { args = [], env } = {}) {
  return start(await buildProgram(sources, { withNic: true }), args, env);
}

/** Starts a script on the software NIC. It needs the Python that has pyverbs: Debian's, or WQEKIT_PYTHON. */
export function startPython(script, { args = [], env } = {}) {
  const python = process.env.WQEKIT_PYTHON ?? '/usr/bin/python3';
  // pyverbs loads only with the release that it was built for, whichever the other sides are pointed at.
  return start(python, ['-B', join(packageRoot, script), ...args], {
    LD_PRELOAD: nativeFile('preload'),
    LD_LIBRARY_PATH: undefined,
    ...env,
  });
}
