import { createHash } from 'node:crypto';
import { basename, extname, join, resolve } from 'node:path';
import { nativeFolderIn } from '../dist/setup/artifacts.js';
import { isUpToDate, runStep, runSteps } from '../dist/setup/compiler.js';
import { withLock } from '../dist/setup/lock.js';
import { packageRoot, writableBuildRoot } from '../dist/setup/paths.js';
import { includeFlags, libraryFlags, locateRdmaCore } from '../dist/setup/rdma-core.js';
import { sanitizerFlags } from '../dist/setup/targets.js';

const ignore = () => {};

/**
 * Compiles a test's or a benchmark's C or C++ files, named from the package root, and gives the program's path.
 * `withNic` links the preload library, so that the program has the software NIC and its control calls by itself. The
 * NIC must have been built with the same `sanitizer`.
 */
export async function buildProgram(sources, options = {}) {
  const { withNic, sanitizer, compileFlags = [], linkFlags = [] } = options;
  const root = writableBuildRoot();
  const nicFolder = nativeFolderIn(root, sanitizer);
  const name = basename(sources[0] ?? '', extname(sources[0] ?? ''));
  const variant = createHash('sha256')
    .update(JSON.stringify([sources, options]))
    .digest('hex')
    .slice(0, 8);
  const folder = join(root, 'programs', `${name}-${variant}`);
  const rdmaCore = await locateRdmaCore(root, ignore);

  const common = ['-O2', '-pthread', ...sanitizerFlags(sanitizer)];
  const objects = sources.map((source) => ({
    output: join(folder, `${basename(source)}.o`),
    inputs: [resolve(packageRoot, source)],
    before: source.endsWith('.c') ? ['-x', 'c', '-std=gnu11'] : ['-std=c++17'],
    flags: [
      ...['-c', '-Wall', '-Wextra', '-Werror', '-I', join(packageRoot, 'native')],
      ...[...common, ...includeFlags(rdmaCore), ...compileFlags],
    ],
  }));
  const nic = [`-L${nicFolder}`, '-Wl,--no-as-needed', '-lwqekit-preload', '-lwqekit-nic', `-Wl,-rpath,${nicFolder}`];
  const link = {
    output: join(folder, name),
    inputs: objects.map(({ output }) => output),
    flags: [...common, ...(withNic ? nic : []), ...libraryFlags(rdmaCore, (libraries) => libraries), ...linkFlags],
  };
  await withLock(`${folder}.lock`, async () => {
    await runSteps(
      objects.filter((step) => !isUpToDate(step)),
      ignore,
    );
    if (!isUpToDate(link)) await runStep(link);
  });
  return link.output;
}
