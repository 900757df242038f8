import { createHash } from 'node:crypto';
import { basename, extname, join, resolve } from 'node:path';
import { nativeFolderIn, type Sanitizer } from './artifacts.js';
import { isUpToDate, runStep, runSteps } from './compiler.js';
import { withLock } from './lock.js';
import { packageRoot, writableBuildRoot } from './paths.js';
import { includeFlags, libraryFlags, locateRdmaCore } from './rdma-core.js';
import { sanitizerFlags } from './targets.js';

export interface ProgramOptions {
  /** Link the preload library, so that the program has the software NIC and its control calls by itself. */
  readonly withNic?: boolean;
  /** The NIC must have been built with the same one. */
  readonly sanitizer?: Sanitizer;
  readonly compileFlags?: readonly string[];
  readonly linkFlags?: readonly string[];
}

const ignore = (): void => {};

/** Compiles a test's or a benchmark's C or C++ files, named from the package root, and gives the program's path. */
export async function buildProgram(sources: readonly string[], options: ProgramOptions = {}): Promise<string> {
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
