// TypeScript declarations that follow from the layout table.

/** The word at which each member of a batch's rows lies, as a type that a literal can be checked against. */
export function rowTypes(format) {
  const rows = Object.entries(format.queueRecords).filter(([name]) => name.endsWith('Row'));
  const members = ({ offsets }) => Object.entries(offsets).map(([member, offset]) => `${member}: ${offset / 4}`);
  return rows.map(([name, row]) => `export interface ${name} { ${members(row).join('; ')} }\n`).join('');
}

function viewProperties(layout) {
  const property = (field) =>
    field.width > 32
      ? `get ${field.name}(): bigint; set ${field.name}(value: bigint | number);`
      : `${field.name}: number;`;
  const lines = [...layout.fields, ...layout.packed].map(
    (field) => `    /** ${field.meaning} */\n    ${property(field)}\n`,
  );
  return `  ${layout.type}: {\n${lines.join('')}  };\n`;
}

function entryShape(layout) {
  const fields = [...layout.fields, ...layout.packed.filter((field) => field.reserved)];
  const members = fields.map((field) => `${field.key}?: ${field.width > 32 ? 'string' : 'number'}`);
  if (layout.payload) members.push(`${layout.payload.key}?: string`, 'padding?: string');
  return `  | { type: '${layout.type}'; ${members.join('; ')} }\n`;
}

export function fieldTypes(format) {
  return [
    "/** Each segment's fields and packed words, under the hardware's names. */\n",
    `export interface SegmentFields {\n${format.wqeSegments.map(viewProperties).join('')}}\n\n`,
    '/** A decoded segment. Values wider than 32 bits are "0x..." strings, and payloads are hex. */\n',
    'export type SegmentEntry =\n',
    ...format.layouts.filter((layout) => !layout.opaque).map(entryShape),
    "  | { type: 'opaque'; name: string; data: string };\n",
  ].join('');
}
