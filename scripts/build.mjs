// Builds whatever is out of date: the wasm module, dist/, the page and, unless --no-native, the C++ parts.
import { createHash } from 'node:crypto';
import { chmodSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { root, runNodeOrExit } from './tools.mjs';

process.chdir(root);

function digestOf(paths) {
  const hash = createHash('sha256');
  for (const path of paths.filter(existsSync)) {
    const isFile = path.includes('.');
    const files = isFile ? [path] : readdirSync(path, { recursive: true }).map((name) => join(path, name));
    for (const file of files.filter((name) => name.includes('.')).sort()) hash.update(file).update(readFileSync(file));
  }
  return hash.digest('hex');
}

/** Runs `work` unless `output` is there and was made from these very `inputs`. */
function stage(name, inputs, output, work) {
  const stamp = join('build', `${name}.stamp`);
  const digest = digestOf([...inputs, 'package-lock.json']);
  if (existsSync(output) && existsSync(stamp) && readFileSync(stamp, 'utf8') === digest) return;
  rmSync(stamp, { force: true });
  work();
  writeFileSync(stamp, digest);
}

const WASM = 'build/wqekit.wasm';
const EMBEDDED_WASM = 'src/sandbox/wasm.generated.ts';

function buildWasm() {
  const transform = join(root, 'scripts/inline-transform.mjs');
  runNodeOrExit('node_modules/assemblyscript/bin/asc.js', '--transform', transform, '--bindings', 'raw');
  // The compiler declares records as objects, and we pass their addresses.
  const declarations = readFileSync(WASM.replace('.wasm', '.d.ts'), 'utf8').replace(/__Record\d+<\w+>/g, 'number');
  const functions = declarations.match(/(?<=^ {2}export function ).*/gm).join('\n');
  // Embedded, so that it loads at once with no file system, in a browser too.
  const module = `export const wasmBase64: string = '${readFileSync(WASM).toString('base64')}';`;
  writeFileSync(
    EMBEDDED_WASM,
    `// Generated from assembly/.\n${module}\nexport interface SandboxExports {\n${functions}\n}\n`,
  );
}

function buildDist() {
  rmSync('dist', { recursive: true, force: true });
  runNodeOrExit('node_modules/typescript/bin/tsc');
  runNodeOrExit('scripts/bundle-commands.mjs');
  for (const file of ['launcher.cjs', 'main.js']) chmodSync(join('dist/cli', file), 0o755);
  runNodeOrExit('scripts/build-page.mjs');
}

async function buildNativeParts() {
  const { buildWithProgress } = await import('../dist/cli/native.js');
  await buildWithProgress().catch((error) => {
    console.error(error.message);
    process.exit(1);
  });
}

mkdirSync('build', { recursive: true });
runNodeOrExit('scripts/generate.mjs');
stage('wasm', ['assembly', 'asconfig.json'], EMBEDDED_WASM, buildWasm);
stage('dist', ['src', 'scripts', 'tsconfig.json'], 'dist', buildDist);
if (!process.argv.includes('--no-native')) await buildNativeParts();
