import { expect, test } from 'vitest';
import { layerFaults, readLayers } from '../../scripts/layers.mjs';

const layers = readLayers('| `src/cli/`, `src/web/` | top |\n| `src/wqe/` | middle |\n| `src/base/` | bottom |\n');

test.each([
  ['src/wqe/build/a.ts', "import { b } from '../../base/b.js';", 0],
  ['src/wqe/build/a.ts', "import { b } from '../cli/b.js';", 0],
  ['src/wqe/build/a.ts', "import type { B } from '../../cli/b.js';", 1],
  ['src/base/a.ts', "await import('../wqe/b.js');", 1],
  ['src/wqe/a.ts', "export { b } from '../index.js';", 1],
  ['src/cli/a.ts', "import '../web/b.js';", 1],
  ['src/new/a.ts', '', 1],
])('the linter finds in %s, with %j, this many faults: %i', (file, text, count) => {
  expect(layerFaults(layers, file, text)).toHaveLength(count);
});
