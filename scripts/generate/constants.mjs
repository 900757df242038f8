// AssemblyScript enums, the opcode table and the shared records.
import { constantCase, pascalCase } from './format.mjs';

const OPCODE_VALUES = 256;
const ANY_OPMOD = 0xffff_ffff;

export function enumeration(name, entries) {
  return `export const enum ${name} {\n${entries.map(([member, value]) => `  ${member} = ${value},\n`).join('')}}\n`;
}

const numbered = (names) => names.map((name, position) => [pascalCase(name), position]);
export const valued = (values) => Object.entries(values).map(([name, value]) => [pascalCase(name), value]);

/** Two words for each opcode, which assembly/opcodes.ts takes apart. */
function opcodeWords(format, opcode) {
  const info = format.opcodes[format.opcodeName(opcode)];
  if (info === undefined) return [0, 0];
  const bitsOf = (names) => names.reduce((bits, name) => bits | (1 << format.transports.indexOf(name)), 0);
  const shape = Object.keys(format.shapes).indexOf(info.shape);
  const allowed = bitsOf(info.transports ?? format.transports);
  const completes = bitsOf(info.completesOn ?? info.transports ?? []);
  const { usesImm, consumesReceive } = format.OpcodeTrait;
  const traits =
    format.shapes[info.shape].traits | (info.imm ? usesImm : 0) | (info.consumesReceive ? consumesReceive : 0);
  const opmods = Object.values(info.opmods ?? { plain: 0 }).reduce((bits, opmod) => bits | (1 << opmod), 0);
  return [shape | (allowed << 8) | (completes << 16) | (traits << 24), info.opmods === 'any' ? ANY_OPMOD : opmods];
}

/** For each shape, the count of its fixed segments, then the type and the size of each. A size of 0 takes the rest. */
function bodyTable(format) {
  const bodies = Object.values(format.shapes).map(({ segments = [] }) => {
    const pairs = segments.flatMap((type, position) => {
      const layout = format.layoutOf(type);
      const isFollowed = position < segments.length - 1;
      return [format.layouts.indexOf(layout), layout.size || (isFollowed ? format.OCTOWORD_BYTES : 0)];
    });
    return [segments.length, ...pairs];
  });
  const stride = Math.max(...bodies.map((body) => body.length));
  const table = bodies.flatMap((body) => Array.from({ length: stride }, (_, at) => body[at] ?? 0));
  return `export const BODY_BYTES: u32 = ${stride};\nexport const BODY_TABLE: usize = memory.data<u8>([${table}]);\n`;
}

function opmodConstants(format) {
  return Object.entries(format.opcodes).flatMap(([opcode, { opmods = 'any' }]) =>
    Object.entries(opmods === 'any' ? {} : opmods).map(
      ([name, value]) => `export const OPMOD_${opcode}_${constantCase(name)}: u32 = ${value};\n`,
    ),
  );
}

export function enumSource(format) {
  const table = Array.from({ length: OPCODE_VALUES }, (_, opcode) => opcodeWords(format, opcode)).flat();
  const sizes = ['OCTOWORD_BYTES', 'BLOCK_BYTES', 'CQE_BYTES', 'MAX_WQE_BYTES'];
  return [
    ...sizes.map((name) => `export const ${name}: u32 = ${format[name]};\n`),
    enumeration('Transport', numbered(format.transports)),
    enumeration('Opcode', Object.entries(format.Opcode)),
    enumeration('CqeOpcode', Object.entries(format.CqeOpcode)),
    enumeration('OpcodeTrait', valued(format.OpcodeTrait)),
    enumeration('Shape', numbered(Object.keys(format.shapes))),
    enumeration('Segment', numbered(format.layouts.map((layout) => layout.type))),
    enumeration('Fault', numbered(format.faults.map((fault) => fault.name))),
    enumeration('Slip', numbered(['none', ...Object.keys(format.slips)])),
    `export const FIRST_WARNING: i32 = ${format.faults.findIndex((fault) => fault.rule.severity === 'warning')};\n`,
    `export const OPCODE_TABLE: usize = memory.data<u32>([${table.join(', ')}]);\n`,
    bodyTable(format),
    ...opmodConstants(format),
  ].join('');
}

export function classSource([name, { members }]) {
  const declarations = Object.entries(members).map(([member, type]) => `  ${member}: ${type};\n`);
  return `@unmanaged export class ${name} {\n${declarations.join('')}}\n`;
}

export function recordSource(format) {
  return [
    `export const UNKNOWN: u32 = ${format.UNKNOWN};\n`,
    enumeration('ContextFlag', valued(format.ContextFlag)),
    enumeration('FastPath', valued(format.FastPath)),
    enumeration('KeyFlag', valued(format.KeyFlag)),
    ...Object.entries(format.records).map(classSource),
  ].join('');
}
