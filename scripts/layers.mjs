// Holds src/ to the table of layers in the architecture page, so that the two cannot drift apart.
import { posix } from 'node:path';

/** Each folder's place in the table, from the top. Folders that share a row may not import each other. */
export function readLayers(page) {
  const rows = page.match(/^\| `src\/.*?\|/gm) ?? [];
  return new Map(rows.flatMap((row, at) => [...row.matchAll(/`src\/(\w+)\/`/g)].map(([, folder]) => [folder, at])));
}

/** What is wrong with the imports of one file of src/, named from the package's root. */
export function layerFaults(layers, file, text) {
  const folderOf = (path) => path.split('/')[1];
  const own = folderOf(file);
  // The entry points only gather what the layers export.
  if (file === 'src/index.ts' || file === 'src/wqe/index.ts') return [];
  if (!layers.has(own)) return [`${file}: src/${own} is not in the table of layers`];
  return [...text.matchAll(/(?:from |import ?\(?)'(\.[^']*)'/g)]
    .map(([, path]) => folderOf(posix.join(posix.dirname(file), path)))
    .filter((other) => other !== own && !(layers.get(other) > layers.get(own)))
    .map((other) => `${file}: src/${own} may not import src/${other}, which is not below it in the table of layers`);
}
