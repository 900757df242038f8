/// <reference types="node" preserve="true" />
// `wqekit/vitest`: fixtures, matchers and a snapshot serializer. Importing it adds the last two to vitest's `expect`.
import { expect } from 'vitest';
import { decodeWqe, renderEntry, Wqe } from '../wqe/index.js';
import { matchers, type WqeMatchers } from './matchers.js';

export { type Connection, type Fixtures, test } from './fixtures.js';
export { type HostileOptions, type HostileRun, underHostileSeeds } from './hostile.js';
export type { WqeMatchers };
export { expect };

declare module 'vitest' {
  interface Matchers<T> extends WqeMatchers {}
}

expect.extend(matchers);
expect.addSnapshotSerializer({
  test: (value: unknown) => value instanceof Wqe,
  serialize: (value: Wqe, _, indentation) => renderEntry(decodeWqe(value)).replaceAll('\n', `\n${indentation}`),
});
