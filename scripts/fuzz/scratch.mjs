// A copy of the built package in which one source file is changed. The product itself has no switch for any bug.
import { spawn, spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { artifactNames, findNativeFolder, MANIFEST_NAME } from '../../dist/setup/artifacts.js';
import { runStep } from '../../dist/setup/compiler.js';
import { locateRdmaCore } from '../../dist/setup/rdma-core.js';
import { nativeTargets } from '../../dist/setup/targets.js';
import { root } from '../tools.mjs';

const EMBEDDED_WASM = 'dist/sandbox/wasm.generated.js';
const SEED_CHECK = 'scripts/fuzz/check-seeds.mjs';

export const sourceOf = (file) => readFileSync(join(root, file), 'utf8');

export class Scratch {
  folder = mkdtempSync(join(tmpdir(), 'wqekit-scratch-'));
  #builtNative = findNativeFolder();
  #native = join(this.folder, 'build', basename(this.#builtNative));

  constructor() {
    for (const name of ['package.json', 'dist', SEED_CHECK])
      cpSync(join(root, name), join(this.folder, name), { recursive: true });
    symlinkSync(join(root, 'node_modules'), join(this.folder, 'node_modules'));
    mkdirSync(this.#native, { recursive: true });
    this.#restore();
  }

  /** Builds with `text` in place of `file`, and no earlier change. Throws if that does not compile. */
  async change(file, text) {
    this.#restore();
    await (file.startsWith('assembly/') ? this.#buildValidator(file, text) : this.#buildNic(file, text));
  }

  /** Runs `wqekit ...args --json` there, and gives its status and the objects that it printed. */
  wqekit(...args) {
    const child = spawn(process.execPath, ['dist/cli/main.js', ...args, '--json'], { cwd: this.folder });
    const output = { stdout: '', stderr: '' };
    for (const name of ['stdout', 'stderr']) {
      child[name].on('data', (text) => {
        output[name] += text;
      });
    }
    return new Promise((done) => {
      child.on('close', (status) =>
        done({
          status,
          stderr: output.stderr,
          lines: output.stdout
            .split('\n')
            .filter(Boolean)
            .map((line) => JSON.parse(line)),
        }),
      );
    });
  }

  /** Fuzzes up to the first finding. `failure` is why the campaign could not start. */
  async fuzz(cases, ...args) {
    const { status, stderr, lines } = await this.wqekit(
      'fuzz',
      '--cases',
      String(cases),
      '--max-findings',
      '1',
      ...args,
    );
    if (status !== 0 && status !== 1) return { failure: stderr.trim() };
    return { finding: lines.length > 1 ? lines[0] : undefined, report: lines.at(-1) };
  }

  passesSeedCheck() {
    return spawnSync(process.execPath, [SEED_CHECK], { cwd: this.folder }).status === 0;
  }

  remove() {
    rmSync(this.folder, { recursive: true, force: true });
  }

  #restore() {
    for (const name of [...Object.values(artifactNames), MANIFEST_NAME])
      cpSync(join(this.#builtNative, name), join(this.#native, name));
    cpSync(join(root, EMBEDDED_WASM), join(this.folder, EMBEDDED_WASM));
  }

  async #buildValidator(file, text) {
    const { main } = await import('assemblyscript/asc');
    let wasm;
    const readFile = (name, base) => {
      const path = relative(root, resolve(base, name));
      try {
        return path === file ? text : sourceOf(path);
      } catch {
        return null;
      }
    };
    const writeFile = (name, content) => {
      if (name.endsWith('.wasm')) wasm = content;
    };
    const { error, stderr } = await main(['--baseDir', root, '--optimizeLevel', '0'], { readFile, writeFile });
    if (error) throw new Error(`${file} does not compile: ${stderr}`);
    writeFileSync(
      join(this.folder, EMBEDDED_WASM),
      `export const wasmBase64 = '${Buffer.from(wasm).toString('base64')}';\n`,
    );
  }

  /** Compiles the one file, and links it with the objects of the real build. */
  async #buildNic(file, text) {
    const rdmaCore = await locateRdmaCore(dirname(this.#builtNative), () => {});
    const { objects, link } = nativeTargets(this.#builtNative, rdmaCore).find(
      (target) => basename(target.link.output) === artifactNames.nic,
    );
    const original = objects.find(({ inputs }) => inputs[0] === join(root, file));
    const changed = {
      output: join(this.folder, 'changed.o'),
      inputs: [join(this.folder, 'changed.cpp')],
      flags: [...original.flags, '-O0', '-w'],
    };
    writeFileSync(changed.inputs[0], text);
    await runStep(changed);
    const inputs = link.inputs.map((object) => (object === original.output ? changed.output : object));
    await runStep({ ...link, inputs, output: join(this.#native, artifactNames.nic) });
  }
}
