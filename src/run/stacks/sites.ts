/** The stacks that the watched processes have numbered under `--where`. Each is symbolized when a finding needs it. */
import { unescape as percentDecoded } from 'node:querystring';
import type { EventOf, NicEvent } from '../events.js';
import type { TapListener } from '../tap-listener.js';
import { describeFrame, type Stack } from './stack.js';
import { type CodeAddress, type Frame, Symbolizer } from './symbolizer.js';

/** A finding may name a key that a peer registered before it exited. */
const MAX_EXITED_PROCESSES = 64;

// What lies between the program's call and the NIC is the same in every stack.
const PLUMBING_MODULE = /\/lib(wqekit-\w+|ibverbs|mlx5|efa|c|asan|tsan)[.-][^/]*$/;
const PLUMBING_HEADER = /\/infiniband\/\w+\.h$/;
const C_LIBRARY = /\/libc[.-][^/]*$/;

interface ProcessSites {
  /** Percent-encoded paths. */
  readonly modules: Map<number, string>;
  readonly sites: Map<number, EventOf<'site'>>;
  readonly stacks: Map<number, Stack>;
}

/** A stack that is all plumbing, as that of the device's own thread is, comes to nothing. */
function without<T>(items: readonly T[], isLeading: (item: T) => boolean, isTrailing: (item: T) => boolean): T[] {
  const first = items.findIndex((item) => !isLeading(item));
  return first < 0 ? [] : items.slice(first, items.findLastIndex((item) => !isTrailing(item)) + 1);
}

export class Sites implements TapListener {
  readonly #processes = new Map<number, ProcessSites>();
  readonly #exited: number[] = [];
  readonly #symbolizer = new Symbolizer();

  onEvent(event: NicEvent): void {
    if (event.kind === 'site') this.#process(event.process).sites.set(event.site, event);
    else if (event.kind === 'module') {
      const { modules } = this.#process(event.process);
      modules.set(event.module, (modules.get(event.module) ?? '') + event.path);
    } else if (event.kind === 'exit' && this.#exited.push(event.process) > MAX_EXITED_PROCESSES) {
      this.#processes.delete(this.#exited.shift() as number);
    }
  }

  stackAt(process: number, site: number | undefined): Stack | undefined {
    const known = this.#processes.get(process);
    const event = site === undefined ? undefined : known?.sites.get(site);
    if (!known || !event) return undefined;
    const stack = known.stacks.get(event.site) ?? this.#symbolize(event, known.modules);
    known.stacks.set(event.site, stack);
    return stack.frames.length > 0 ? stack : undefined;
  }

  #process(number: number): ProcessSites {
    const known = this.#processes.get(number) ?? { modules: new Map(), sites: new Map(), stacks: new Map() };
    this.#processes.set(number, known);
    return known;
  }

  #symbolize({ thread, threadName, frames: raw }: EventOf<'site'>, modules: ProcessSites['modules']): Stack {
    const addresses = without<CodeAddress>(
      raw.map(([module, offset]) => ({ module: percentDecoded(modules.get(module) ?? ''), offset })),
      ({ module }) => PLUMBING_MODULE.test(module),
      ({ module }) => C_LIBRARY.test(module),
    );
    const frames = without<Frame>(
      this.#symbolizer.framesAt(addresses),
      ({ file = '' }) => PLUMBING_HEADER.test(file),
      ({ module, function: name }) => name === '_start' || C_LIBRARY.test(module),
    );
    // By source line, since a compiler may unroll one call into several.
    return { thread: { id: thread, name: threadName }, frames, signature: frames.map(describeFrame).join('\n') };
  }
}
