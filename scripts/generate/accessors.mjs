// AssemblyScript readers and writers for every field of the layout table.
import { appendable, constantCase, parametersOf, pascalCase } from './format.mjs';

const valueType = (field) => (field.width > 32 ? 'u64' : 'u32');
const mask = (width) => `0x${((1n << BigInt(width)) - 1n).toString(16)}`;
const signature = (layout) => parametersOf(layout).map((field) => `${field.key}: ${valueType(field)}`);

/** The smallest aligned integer that holds the whole field, if there is one. */
function containerOf(field) {
  for (const bits of [8, 16, 32, 64]) {
    const start = field.bitOffset - (field.bitOffset % bits);
    const shift = start + bits - field.bitOffset - field.width;
    if (shift >= 0) return { type: `u${bits}`, offset: start / 8, shift };
  }
  return undefined;
}

function accessors(layout, field) {
  const container = containerOf(field);
  if (container === undefined) return [];
  const { type, offset, shift } = container;
  const name = layout.type + pascalCase(field.key);
  const wide = type === 'u64' ? 'u64' : 'u32';
  const word = `${wide}(bswap<${type}>(load<${type}>(at, ${offset})))`;
  const bits = `${wide}(${mask(field.width)})`;
  const merged = `(${word} & ~(${bits} << ${shift})) | ((${wide}(value) & ${bits}) << ${shift})`;
  return [
    `@inline export function ${name}(at: usize): ${valueType(field)} { return ${valueType(field)}((${word} >> ${shift}) & ${bits}); }`,
    `@inline export function set${pascalCase(name)}(at: usize, value: ${valueType(field)}): void { store<${type}>(at, bswap<${type}>(${type}(${merged})), ${offset}); }`,
  ];
}

function constants(layout, field) {
  const prefix = constantCase(layout.type, field.key);
  const named = Object.entries({ ...field.values, ...field.bits });
  const shift = 8 - (field.bitOffset % 8) - field.width;
  // Part of one byte.
  if (field.width < 8 && shift >= 0) named.push(['shift', shift], ['bits', ((1 << field.width) - 1) << shift]);
  if (field.implied) named.push(['implied', field.implied]);
  return [
    `export const ${prefix}_OFFSET: u32 = ${field.bitOffset >> 3};`,
    ...named.map(([name, value]) => `export const ${prefix}_${constantCase(name)}: ${valueType(field)} = ${value};`),
  ];
}

/** The part of a value that falls into the word that covers bits [start, end), moved into place. */
function term(expression, field, start, end) {
  const fieldEnd = field.bitOffset + field.width;
  if (fieldEnd <= start || field.bitOffset >= end) return [];
  const value = `(u64(${expression}) & u64(${mask(field.width)}))`;
  return [fieldEnd <= end ? `(${value} << ${end - fieldEnd})` : `(${value} >> ${fieldEnd - end})`];
}

function writer(layout) {
  const stores = [];
  for (let start = 0; start < layout.size * 8; ) {
    const bits = [64, 32, 16].find((width) => start + width <= layout.size * 8);
    const terms = [
      ...parametersOf(layout).flatMap((field) => term(field.key, field, start, start + bits)),
      ...layout.fields
        .filter((field) => field.implied)
        .flatMap((field) => term(field.implied, field, start, start + bits)),
    ];
    stores.push(`  store<u${bits}>(at, bswap<u${bits}>(u${bits}(${terms.join(' | ') || 0})), ${start / 8});`);
    start += bits;
  }
  const parameters = ['at: usize', ...signature(layout)].join(', ');
  return [`@inline export function put${pascalCase(layout.type)}(${parameters}): void {`, ...stores, '}'];
}

export function layoutSource(format) {
  const lines = format.layouts
    .filter((layout) => !layout.opaque)
    .flatMap((layout) => [
      `\n// ${layout.title}`,
      `export const ${constantCase(layout.type)}_SIZE: u32 = ${layout.size};`,
      ...[...layout.fields, ...layout.packed].flatMap((field) => [
        ...constants(layout, field),
        ...accessors(layout, field),
      ]),
      ...writer(layout),
    ]);
  return `${lines.join('\n')}\n`;
}

export function appendSource(format) {
  const functions = appendable(format).map((layout) => {
    const name = pascalCase(layout.type);
    const values = [`extend(${layout.size})`, ...parametersOf(layout).map((field) => field.key)];
    return `export function append${name}(${signature(layout).join(', ')}): void { layout.put${name}(${values.join(', ')}); }`;
  });
  return `import { extend } from './encode/draft';\nimport * as layout from './layout.generated';\n\n${functions.join('\n')}\n`;
}
