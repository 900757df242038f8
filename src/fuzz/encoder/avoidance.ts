// Each crash costs a new process and each hang a timeout. Once one has happened often enough, requests that have all
// that its victims had in common are no longer sent, so that the campaign can get on with the rest.
import type { EncoderRequest } from './cases.js';
import type { EncoderFault } from './verdict.js';

const TOLERATED_HANGS = 8;
const TOLERATED_RESTARTS = 50;
const MAGNITUDES = [1, 2, 3, 4, 5, 6, 8, 12, 16, 24, 31, 32, 48, 63];

function addTraits(traits: Set<string>, path: string, value: unknown): Set<string> {
  traits.add(path);
  if (typeof value === 'object' && value !== null) {
    if ('length' in value && !('address' in value)) addTraits(traits, `${path} length`, value.length);
    if (value instanceof Uint8Array) return traits;
    for (const [key, member] of Object.entries(value))
      addTraits(traits, Array.isArray(value) ? path : `${path}.${key}`, member);
    return traits;
  }
  traits.add(`${path} = ${value}`);
  if (typeof value === 'number' || typeof value === 'bigint')
    for (const bits of MAGNITUDES) if (value >= 2 ** bits) traits.add(`${path} >= 2^${bits}`);
  return traits;
}

const traitsOf = (request: EncoderRequest): Set<string> => addTraits(new Set(), '', request);

export class Avoidance {
  readonly #faults = new Map<string, { count: number; common: string[] }>();
  #avoided: string[][] = [];

  note({ kind, cause }: EncoderFault, request: EncoderRequest): void {
    const traits = traitsOf(request);
    const key = `${kind} ${cause}`;
    const { count = 0, common = [...traits] } = this.#faults.get(key) ?? {};
    this.#faults.set(key, { count: count + 1, common: common.filter((trait) => traits.has(trait)) });
    this.#avoided = [...this.#faults]
      .filter(([name, fault]) => fault.count >= (name.startsWith('hang') ? TOLERATED_HANGS : TOLERATED_RESTARTS))
      .map(([, fault]) => fault.common);
  }

  avoids(request: EncoderRequest): boolean {
    if (this.#avoided.length === 0) return false;
    const traits = traitsOf(request);
    return this.#avoided.some((common) => common.every((trait) => traits.has(trait)));
  }
}
