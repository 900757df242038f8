// The segment and rule reference pages.

const NOTICE = '<!-- Generated from src/format by `node scripts/generate.mjs --docs`. Do not edit. -->';

const hex = (value) => `0x${value.toString(16).padStart(2, '0')}`;
const code = (text) => `\`${text}\``;

function table(headings, rows) {
  return [headings, headings.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

function position({ bitOffset, width }) {
  const first = bitOffset >> 3;
  const last = (bitOffset + width - 1) >> 3;
  const bytes = first === last ? `${first}` : `${first}-${last}`;
  if (bitOffset % 8 === 0 && width % 8 === 0) return [bytes, 'all'];
  const lowest = (last + 1) * 8 - bitOffset - width;
  return [bytes, width === 1 ? `${lowest}` : `${lowest + width - 1}:${lowest}`];
}

function meaning(format, field) {
  if (field.values === format.Opcode) return `${field.meaning}: see [Opcodes](#opcodes)`;
  const named = Object.entries({ ...field.values, ...field.bits }).map(([name, value]) => `${hex(value)} ${name}`);
  return named.length === 0 ? field.meaning : `${field.meaning}: ${named.join(', ')}`;
}

function segmentSection(format, layout) {
  const rows = [...layout.fields, ...layout.packed].map((field) => [
    ...position(field),
    code(field.name),
    layout.packed.includes(field) ? '' : code(field.key),
    meaning(format, field),
  ]);
  const { payload } = layout;
  if (payload) {
    rows.push([
      `${layout.size} on`,
      'all',
      '',
      code(payload.key),
      `${payload.meaning}, padded so that the segment is a multiple of 16 bytes`,
    ]);
  }
  const size = `${layout.size} bytes${payload ? ' and a payload' : ''}`;
  return `### ${layout.type}\n\n${layout.title}, ${size}.\n\n${table(['Bytes', 'Bits', 'Field', 'Key in JSON', 'Meaning'], rows)}`;
}

function opcodeRow(format, [name, info]) {
  const opmods =
    info.opmods === 'any'
      ? 'not public'
      : Object.entries(info.opmods ?? { '': 0 })
          .map(([use, value]) => `${value} ${use}`.trim())
          .join(', ');
  const allowed = info.transports?.join(', ') ?? 'no known limit';
  const { segments, text = segments.join(', ') } = format.shapes[info.shape];
  return [hex(format.Opcode[name]), name, allowed, opmods, text, info.imm ?? ''];
}

function segmentPage(format) {
  const opcodeRows = Object.entries(format.opcodes).map((entry) => opcodeRow(format, entry));
  return [
    '# Segment reference',
    NOTICE,
    "Fields are big-endian. Offsets count from the segment's start, and bit 0 is the least significant bit of the bytes named. " +
      'The layouts come from rdma-core, Linux, UCX and DPDK. [Building and validating WQEs](wqes.md) shows how to use them.',
    '## Opcodes',
    'A WQE is a control segment and what its opcode needs. T is the segment of the transport: nothing on rc and uc, `xrc` on xrc, ' +
      '`av` on ud, `dcAv` on dci, `eth` on eth, and `av`, 16 bytes of padding and `eth` on ipoib. An `avExtension` follows an address vector whose `ext` bit is set.',
    table(['Value', 'Name', 'Transports', 'Opmod', 'After the control segment', 'imm'], opcodeRows),
    '## Segments',
    ...format.layouts.filter((layout) => !layout.opaque).map((layout) => segmentSection(format, layout)),
    '## Opaque segments',
    'These decode as `{"type": "opaque", "name": ..., "data": HEX}`.',
    table(
      ['Name', 'Holds'],
      format.opaqueSegments.map((layout) => [code(layout.type), layout.title]),
    ),
  ];
}

function ruleRow(format, rule) {
  const syndrome = format.statusNamed(rule.completion)?.syndrome;
  const completion = syndrome === undefined ? rule.completion : `${rule.completion} (${hex(syndrome)})`;
  const graded = rule.completion === 'unknown' ? completion : `${completion}; ${rule.completionEvidence}`;
  return [
    code(rule.name),
    rule.id,
    rule.severity,
    rule.summary,
    `${graded}${rule.remote ? ' †' : ''}`,
    `${rule.evidence}: ${rule.source}`,
  ];
}

const SUBJECTS = {
  A: 'atomics',
  C: "the control segment, and the WQE's size and place in its ring",
  D: 'data segments, inline data and local keys',
  E: 'Ethernet offloads',
  K: 'completions',
  M: 'memory-to-memory copies',
  O: 'the order in which a card may run WQEs',
  Q: 'receive entries',
  R: 'the peer. With no number: a running program',
  U: 'UMRs',
  V: 'address vectors and their keys',
  X: 'other common mistakes',
};

function subjectRows(format) {
  const stray = format.ruleTable.find(({ id }) => !(id[0] in SUBJECTS));
  if (stray) throw new Error(`the id ${stray.id} of ${stray.name} starts with a letter that SUBJECTS does not explain`);
  return Object.entries(SUBJECTS);
}

function rulePage(format) {
  const section = (title, needs) => [
    `## ${title}`,
    table(
      ['Rule', 'Id', 'Severity', 'Condition', "Sender's completion; its evidence", 'Evidence for the rule'],
      format.ruleTable.filter((rule) => rule.needs === needs).map((rule) => ruleRow(format, rule)),
    ),
  ];
  return [
    '# Rule reference',
    NOTICE,
    'Rule names are stable, and `wqekit rules` prints the same list. A rule and its completion are graded apart, because a rule is often certain ' +
      'when its syndrome is not. No grade rests on a measurement of ours: nothing here has run on a physical card.',
    table(
      ['Grade', 'Means'],
      [
        ['public report', 'seen on a real card, in a published dump or fix'],
        ['documented', "stated in a manual page, a header or the vendor's manual"],
        ['driver code', 'a driver or its tests depend on it'],
        ['inferred', 'follows from the layout or from InfiniBand convention'],
        ['unknown', 'no source says'],
      ],
    ),
    'An id groups the rules that guard one condition, so `wqekit rules D5` shows all the rules on local keys. The number has no ' +
      'meaning of its own, and scripts should match on the name. The letter gives the subject.',
    table(['Letter', 'Subject'], subjectRows(format)),
    '† The peer detects the fault. On UC and UD the sender sees success and the message is lost.',
    ...section('Rules that need only the bytes', 'bytes'),
    ...section('Rules that need a context', 'context'),
    ...section('Rules for a ring or a sequence', 'sequence'),
    ...section('Rules for a running program', 'run'),
    '## Slips',
    "When the bytes suggest the mistake behind a finding, the finding's `slip` names it and its message ends with the advice.",
    table(
      ['Slip', 'Advice'],
      Object.entries(format.slips).map(([name, advice]) => [code(name), advice]),
    ),
  ];
}

export function referencePages(format) {
  return {
    'docs/reference/segments.md': `${segmentPage(format).join('\n\n')}\n`,
    'docs/reference/rules.md': `${rulePage(format).join('\n\n')}\n`,
  };
}
