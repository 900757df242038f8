// The records, constants and byte shuffles of assembly/queue.
import { classSource, enumeration, valued } from './constants.mjs';
import { constantCase } from './format.mjs';

const VECTOR_BYTES = 16;
const ZERO_LANE = -128;

/** For each byte of the big-endian segment, the byte of the host-order vector that goes there. */
function shuffleOf(layout, form) {
  const lanes = new Array(VECTOR_BYTES).fill(ZERO_LANE);
  for (const [name, start, bytes] of form) {
    const { bitOffset, width } = [...layout.fields, ...layout.packed].find((field) => field.name === name);
    const lastByte = (bitOffset + width) / 8 - 1;
    if (!Number.isInteger(lastByte)) throw new Error(`${layout.type}.${name} does not end on a byte boundary`);
    for (let byte = 0; byte < bytes; byte++) lanes[lastByte - byte] = start + byte;
  }
  return lanes;
}

export function queueSource(format) {
  const shuffles = Object.entries(format.vectorForms).map(([type, form]) => {
    const layout = format.layouts.find((candidate) => candidate.type === type);
    const lanes = shuffleOf(layout, form).join(', ');
    return `export const ${constantCase(type)}_SHUFFLE: usize = memory.data<i8>([${lanes}], ${VECTOR_BYTES});
@inline export function ${type}From(form: v128): v128 { return v128.swizzle(form, v128(${lanes})); }\n`;
  });
  return [
    ...Object.entries(format.queueConstants).map(([name, value]) => `export const ${name}: u32 = ${value};\n`),
    ...Object.entries(format.queueEnums).map(([name, values]) => enumeration(name, valued(values))),
    ...Object.entries(format.queueRecords).map(classSource),
    ...shuffles,
  ].join('');
}
