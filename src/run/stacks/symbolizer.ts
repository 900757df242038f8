/** Turns code addresses into functions, files and lines, with the system's addr2line. */
import { spawnSync } from 'node:child_process';
import { normalize } from 'node:path';
import { hex } from '../../base/hex.js';

const TIMEOUT_MS = 30_000;
const UNKNOWN = '??';

export interface CodeAddress {
  /** The path of an executable or a library. Empty for code that is in no file. */
  readonly module: string;
  readonly offset: number;
}

/** What the module's symbols do not say is left out. */
export interface Frame extends CodeAddress {
  readonly function?: string;
  readonly file?: string;
  readonly line?: number;
}

const nameOf = ({ module, offset }: CodeAddress): string => `${offset} ${module}`;

/** For each address, addr2line prints it, and then two lines for each function that was inlined there. */
function parseAnswer(answer: string, address: CodeAddress): Frame[] {
  const pairs = [...answer.matchAll(/^(.*)\n(.*):(\d+|\?)(?: \(discriminator \d+\))?$/gm)];
  return pairs.map(([, name, file = UNKNOWN, line]) => ({
    ...(name !== UNKNOWN && { function: name }),
    ...(file !== UNKNOWN && Number(line) > 0 && { file: normalize(file), line: Number(line) }),
    ...address,
  }));
}

export class Symbolizer {
  readonly #known = new Map<string, Frame[]>();

  /** A frame for each address, and one more for each call that was inlined there. */
  framesAt(addresses: readonly CodeAddress[]): Frame[] {
    const fresh = addresses.filter((address) => !this.#known.has(nameOf(address)));
    for (const module of new Set(fresh.map((address) => address.module))) {
      this.#lookUp(
        module,
        fresh.filter((address) => address.module === module),
      );
    }
    return addresses.flatMap((address) => this.#known.get(nameOf(address)) ?? address);
  }

  /** With no addr2line, or a module that it cannot read, a frame is only its module and offset. */
  #lookUp(module: string, addresses: readonly CodeAddress[]): void {
    const flags = ['--addresses', '--functions', '--inlines', '--demangle', `--exe=${module}`];
    const { stdout } = spawnSync('addr2line', [...flags, ...addresses.map(({ offset }) => hex(offset))], {
      encoding: 'utf8',
      timeout: TIMEOUT_MS,
    });
    const answers = (stdout ?? '').split(/^0x[\da-f]+\n/m).slice(1);
    addresses.forEach((address, at) => {
      const frames = parseAnswer(answers[at] ?? '', address);
      this.#known.set(nameOf(address), frames.length > 0 ? frames : [address]);
    });
  }
}
