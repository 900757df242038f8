import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const TABLES = [
  ...[
    'format/field',
    'format/opcodes',
    'format/statuses',
    'format/rules/rule',
    'format/rules/index',
    'format/segments/index',
  ],
  ...['sandbox/records/check', 'sandbox/records/queue', 'sandbox/addon/records', 'format/operations'],
];

/** Imports the TypeScript tables, which are needed before the compiler can run. */
export async function loadFormat() {
  const { outputFiles } = await build({
    stdin: {
      contents: TABLES.map((name) => `export * from './${name}.js';`).join('\n'),
      resolveDir: fileURLToPath(new URL('../../src', import.meta.url)),
    },
    bundle: true,
    format: 'esm',
    write: false,
  });
  return import(`data:text/javascript;base64,${Buffer.from(outputFiles[0].contents).toString('base64')}`);
}

export function pascalCase(name) {
  return name.replace(/(?:^|[-_])(.)/g, (_, letter) => letter.toUpperCase());
}

export function constantCase(...names) {
  return names.map((name) => name.replace(/([a-z0-9])([A-Z])/g, '$1_$2').toUpperCase()).join('_');
}

/** The values that a segment's writer takes. A field wider than 64 bits comes in two halves. */
export function parametersOf(layout) {
  return layout.fields
    .filter((field) => field.implied === undefined)
    .flatMap(({ key, bitOffset, width }) =>
      width <= 64
        ? [{ key, bitOffset, width }]
        : [
            { key: `${key}High`, bitOffset, width: 64 },
            { key: `${key}Low`, bitOffset: bitOffset + 64, width: width - 64 },
          ],
    );
}

/** Segments of a fixed size that follow the control segment, which the encoder appends as they are. */
export function appendable(format) {
  return format.wqeSegments.filter((layout) => layout.type !== 'ctrl' && layout.payload === undefined);
}
