// Every decision of a generator is a named whole number, and 0 is its simplest value. A value is shrunk by lowering
// those numbers and generating again, so whatever is shrunk still meets the generator's constraints.

import type { Random } from '../cases/random.js';
import { halvings } from '../minimize.js';

export interface ChoiceTree {
  [name: string]: number | ChoiceTree | ChoiceTree[];
}

/** Draws a number from 0 to `max`. A larger result counts as `max`. */
export type Distribution = (random: Random, max: number) => number;

export const uniform: Distribution = (random, max) => Math.floor((random.word() / 2 ** 32) * (max + 1));

/** Choices come from `random`, or else from `given`. They are written to `made`, if there is one. */
export class Choices {
  constructor(
    private readonly random: Random | undefined,
    private readonly made?: ChoiceTree,
    private readonly given: ChoiceTree | undefined = undefined,
  ) {}

  upTo(name: string, max: number, distribution: Distribution = uniform): number {
    const wanted = this.random ? distribution(this.random, max) : this.given?.[name];
    const value = typeof wanted === 'number' ? Math.max(Math.min(wanted, max), 0) : 0;
    if (this.made) this.made[name] = value;
    return value;
  }

  chance(name: string, share = 0.5): boolean {
    if (this.random && !this.made) return this.random.chance(share);
    return this.upTo(name, 1, (random) => Number(random.chance(share))) === 1;
  }

  /** Earlier items are simpler. */
  pick<Item>(name: string, items: readonly Item[], distribution?: Distribution): Item {
    return items[this.upTo(name, items.length - 1, distribution)] as Item;
  }

  group(name: string): Choices {
    if (!this.made) return this;
    const made = {};
    this.made[name] = made;
    return new Choices(this.random, made, this.given?.[name] as ChoiceTree | undefined);
  }

  /** The choices of each item of a list, whose length is `min` plus what `distribution` gives. */
  list(name: string, min: number, max: number, distribution: Distribution = uniform): Choices[] {
    const given = (this.given?.[name] ?? []) as ChoiceTree[];
    const wanted = this.random ? min + distribution(this.random, max - min) : given.length;
    const length = Math.min(Math.max(wanted, min), max);
    if (!this.made) return Array<Choices>(length).fill(this);
    const made = Array.from({ length }, () => ({}));
    this.made[name] = made;
    return made.map((item, position) => new Choices(this.random, item, given[position]));
  }
}

export type Generate<Value> = (choices: Choices) => Value;

/** A value, with the choices that it can be shrunk by. */
export interface Drawn<Value> {
  readonly value: Value;
  readonly choices: ChoiceTree;
}

export function draw<Value>(generate: Generate<Value>, random: Random): Drawn<Value> {
  const choices = {};
  return { value: generate(new Choices(random, choices)), choices };
}

function* shorterLists(list: readonly ChoiceTree[]): Generator<ChoiceTree[]> {
  for (const run of halvings(list.length))
    for (let end = list.length; end >= run; end -= run) yield list.toSpliced(end - run, run);
}

/** Small values first, then round ones, and then ever smaller steps down. */
function lowerNumbers(value: number): Set<number> {
  const topBit = 2 ** Math.floor(Math.log2(value));
  const powers = [...halvings(topBit)].reverse();
  const steps = [...halvings(value)].map((step) => value - step);
  return new Set([...powers, ...steps].filter((lower) => lower > 0 && lower < value));
}

/** Lists are cut and groups of choices zeroed before single numbers are lowered, since that gains most. */
function* simplerTrees(tree: ChoiceTree, stage: 'remove' | 'lower'): Generator<ChoiceTree> {
  const entries = Object.entries(tree);
  const set = entries.filter(([, choice]) => choice !== 0);
  for (const run of stage === 'remove' ? halvings(set.length) : []) {
    for (let start = 0; start < set.length; start += run) yield Object.fromEntries(set.toSpliced(start, run));
  }
  for (const [name, choice] of set) {
    if (Array.isArray(choice)) {
      if (stage === 'remove') for (const shorter of shorterLists(choice)) yield { ...tree, [name]: shorter };
      for (const [position, item] of choice.entries())
        for (const simpler of simplerTrees(item, stage)) yield { ...tree, [name]: choice.with(position, simpler) };
    } else if (typeof choice === 'object') {
      for (const simpler of simplerTrees(choice, stage)) yield { ...tree, [name]: simpler };
    } else if (stage === 'lower') for (const lower of lowerNumbers(choice)) yield { ...tree, [name]: lower };
  }
}

/** What `generate` gives for simpler choices, the boldest simplification first. */
export function* simplerDraws<Value>(generate: Generate<Value>, tree: ChoiceTree): Generator<Drawn<Value>> {
  const tried = new Set([JSON.stringify(tree)]);
  for (const stage of ['remove', 'lower'] as const) {
    for (const given of simplerTrees(tree, stage)) {
      const choices = {};
      const value = generate(new Choices(undefined, choices, given));
      const { size } = tried;
      if (tried.add(JSON.stringify(choices)).size > size) yield { value, choices };
    }
  }
}
