/** The processes that were not watched to their end. A run that has any is not a clean one. */
import { counted } from '../dump/wording.js';
import type { NicEvent } from './events.js';
import type { TapListener } from './tap-listener.js';

const MAX_NAMED = 8;

const WORDING = {
  'cut-off': 'closed its connection to the checker, and some of its WQEs were missed',
  outlived: 'outlived the command, and is not checked any further. Have the command wait for it, or end it',
};

export class Escapes implements TapListener {
  readonly #names = new Map<number, string>();
  readonly #named: string[] = [];
  #refused = 0;

  get problems(): string[] {
    const problems = this.#named.slice(0, MAX_NAMED);
    const more = this.#named.length - MAX_NAMED;
    if (more > 0) problems.push(`${counted(more, 'more process', 'more processes')} escaped in these ways`);
    if (this.#refused === 0) return problems;
    const refused = counted(this.#refused, 'process was', 'processes were');
    return [...problems, `the checker ran out of file descriptors, so ${refused} not checked. Raise \`ulimit -n\``];
  }

  onEvent(event: NicEvent): void {
    if (event.kind === 'process') this.#names.set(event.process, `${event.name} (pid ${event.pid})`);
    if (event.kind !== 'exit') return;
    if (event.escape === 'refused') this.#refused++;
    else if (event.escape)
      this.#named.push(`${this.#names.get(event.process) ?? 'a process'} ${WORDING[event.escape]}`);
    this.#names.delete(event.process);
  }
}
