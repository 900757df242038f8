import { existsSync, readdirSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join, relative } from 'node:path';
import { type Artifact, artifactNames, type Sanitizer } from './artifacts.js';
import type { Step } from './compiler.js';
import { packageRoot } from './paths.js';
import { includeFlags, libraryFlags, type RdmaCore } from './rdma-core.js';

export interface Target {
  readonly objects: readonly Step[];
  readonly link: Step;
}

const nativeRoot = join(packageRoot, 'native');

export function sanitizerFlags(sanitizer: Sanitizer | undefined): string[] {
  if (!sanitizer) return [];
  const checks = sanitizer === 'address' ? 'address,undefined' : 'thread';
  return [`-fsanitize=${checks}`, '-fno-sanitize-recover=all', '-fno-omit-frame-pointer', '-g1', '-O1'];
}

function sourcesUnder(folder: string, except: readonly string[] = []): string[] {
  return readdirSync(join(nativeRoot, folder), { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.cpp') && !except.some((left) => name.startsWith(`${left}/`)))
    .sort()
    .map((name) => join(folder, name));
}

/** Node-API's headers come from npm, so nothing is downloaded and one build serves every Node release. */
function nodeApiFlags(): string[] {
  const folderOf = (name: string): string => dirname(createRequire(import.meta.url).resolve(`${name}/package.json`));
  return [
    ...['-isystem', join(folderOf('node-api-headers'), 'include')],
    ...['-isystem', folderOf('node-addon-api')],
    '-DNAPI_VERSION=8',
  ];
}

/** Everything to build into `folder`, in the order of linking. */
export function nativeTargets(folder: string, rdmaCore: RdmaCore, sanitizer: Sanitizer | undefined): Target[] {
  // A newer compiler's new warning must not stop an installed package from building.
  const isCheckout = existsSync(join(packageRoot, 'src'));
  const compileFlags = [
    ...['-c', '-std=c++17', '-O2', '-fPIC', '-pthread', '-fvisibility=hidden', '-Wall', '-Wextra'],
    ...(isCheckout ? ['-Werror'] : []),
    ...['-I', nativeRoot, ...includeFlags(rdmaCore), ...sanitizerFlags(sanitizer)],
  ];

  const compile = (sources: string[], flags: string[] = []): Step[] =>
    sources.map((source) => ({
      output: join(folder, 'objects', source.replace(/\.cpp$/, '.o')),
      inputs: [join(nativeRoot, source)],
      flags: [...compileFlags, ...flags],
      // The hooks turn off _FORTIFY_SOURCE before the C library's headers.
      isOrdinary: !source.startsWith('nic/preload/'),
    }));

  /** `borrowed` are objects that an earlier target compiles. */
  function target(artifact: Artifact, objects: Step[], link: string[], borrowed: Step[] = []): Target {
    const name = artifactNames[artifact];
    // nodelete: the device thread, and other threads' cleanup hooks, outlive the worker that loaded a library.
    const shared = ['-shared', '-pthread', `-Wl,-soname,${name}`, '-Wl,-z,nodelete', ...sanitizerFlags(sanitizer)];
    const inputs = [...objects, ...borrowed].map(({ output }) => output);
    return { objects, link: { output: join(folder, name), inputs, flags: [...shared, ...link, '-ldl'] } };
  }

  const nodeApi = nodeApiFlags();
  const wrapper = compile(sourcesUnder('napi'), nodeApi);
  const withNic = [`-L${folder}`, '-Wl,--no-as-needed', '-lwqekit-nic', '-Wl,-rpath,$ORIGIN'];
  const withRdmaCore = libraryFlags(rdmaCore, (libraries) => `$ORIGIN/${relative(folder, libraries)}`);
  return [
    target('addon', [...wrapper, ...compile(sourcesUnder('addon'), nodeApi)], withRdmaCore),
    target('nic', compile(sourcesUnder('nic', ['preload', 'node'])), []),
    target('preload', compile(sourcesUnder('nic/preload')), withNic),
    target('nicControl', compile(sourcesUnder('nic/node'), nodeApi), withNic, wrapper),
  ];
}
