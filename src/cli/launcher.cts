#!/usr/bin/env node
// The `wqekit` executable. A command that has a bundle (see scripts/bundle-commands.mjs) runs from it, with the code
// that V8 compiled the first time. Any other goes to main.js. This file is CommonJS, which Node starts sooner.
import fs = require('node:fs');
import path = require('node:path');
import vm = require('node:vm');

const CACHE_FOLDER = path.join(__dirname, '../../build/code-cache');

function readIfThere(file: string): Buffer | undefined {
  try {
    return fs.readFileSync(file);
  } catch {
    return undefined;
  }
}

/** Another process may read it at any moment, so it appears whole or not at all. */
function saveIfAllowed(file: string, script: vm.Script): void {
  const partial = `${file}.${process.pid}`;
  try {
    fs.mkdirSync(CACHE_FOLDER, { recursive: true });
    fs.writeFileSync(partial, script.createCachedData(), { flush: true });
    fs.renameSync(partial, file);
  } catch {
    // A read-only installation only starts more slowly.
    if (fs.existsSync(partial)) fs.rmSync(partial);
  }
}

function runBundle(filename: string, source: string): void {
  // V8 itself compares only the length of the source, so the name has the digest from the bundle's first line.
  const digest = source.slice('// '.length, source.indexOf('\n'));
  const cacheFile = path.join(CACHE_FOLDER, `${digest}-${process.arch}-${process.version}`);
  const cachedData = readIfThere(cacheFile);
  const script = new vm.Script(`(function (require) {${source}\n})`, { filename, cachedData });
  if (!cachedData) process.once('exit', () => saveIfAllowed(cacheFile, script));
  script.runInThisContext()(require);
}

/** Clusters often set `ulimit -v`, and without this flag Node reserves 10 GB of address space for WebAssembly. */
const SMALL_MEMORY_FLAG = '--disable-wasm-trap-handler';

function needsSmallMemory(): boolean {
  if (!/^Max address space +\d/m.test(readIfThere('/proc/self/limits')?.toString() ?? '')) return false;
  return !process.execArgv.includes(SMALL_MEMORY_FLAG) && process.allowedNodeEnvironmentFlags.has(SMALL_MEMORY_FLAG);
}

/** Node takes the flag only at its start, so this process stands in for a second one. */
async function restartWithSmallMemory(): Promise<void> {
  const { spawn } = await import('node:child_process');
  const args = [SMALL_MEMORY_FLAG, ...process.execArgv, ...process.argv.slice(1)];
  const child = spawn(process.execPath, args, { stdio: 'inherit' });
  for (const signal of ['SIGTERM', 'SIGHUP'] as const) process.on(signal, () => child.kill(signal));
  // A terminal sends Ctrl-C to both, and a second one would mean "stop at once".
  process.on('SIGINT', () => process.stderr.isTTY || child.kill('SIGINT'));
  child.on('exit', (status, signal) => {
    if (signal) process.removeAllListeners(signal).kill(process.pid, signal);
    process.exitCode = status ?? 1;
  });
}

const command = process.argv[2] ?? '';
const bundleFile = path.join(__dirname, `${command}.bundle.cjs`);
const bundle = /^[a-z]+$/.test(command) ? readIfThere(bundleFile) : undefined;
if (needsSmallMemory()) void restartWithSmallMemory();
else if (bundle) runBundle(bundleFile, bundle.toString());
else void import('./main.js');
