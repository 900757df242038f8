/** A WQE does not say its transport, so when nobody else does, the reading that looks least odd is taken. */

import { readBits } from '../format/bits.js';
import { ctrl } from '../format/control.js';
import { OCTOWORD_BYTES } from '../format/field.js';
import { opcodeInfo, type Transport } from '../format/opcodes.js';
import { fieldOf } from '../format/segments/index.js';
import { QueueContext } from '../sandbox/queue-context.js';
import { errorsIn, lastReport, type PlacedSegment, warningsIn } from '../sandbox/report.js';
import { stage } from '../sandbox/staging.js';

/** The commonest first. UC reads as RC does. */
const CANDIDATES: readonly Transport[] = ['rc', 'eth', 'ud', 'xrc', 'dci', 'ipoib'];

type FieldsByType = Readonly<Record<string, readonly string[]>>;

/** Fields that real WQEs nearly always leave zero, and those that they nearly never do. */
const usuallyZero: FieldsByType = {
  raddr: ['reserved_at_96'],
  xrc: ['reserved_at_0', 'reserved_at_32'],
  av: ['reserved_at_32', 'reserved_at_65'],
  dcAv: ['reserved_at_65'],
  avExtension: ['reserved_at_0'],
  eth: ['reserved_at_48', 'reserved_at_98'],
  ethVlan: ['reserved_at_48', 'reserved_at_97'],
};
const usuallySet: FieldsByType = { data: ['lkey'], raddr: ['rkey'], xrc: ['srqn'] };

/** What mlx5e sets for tunnels and IPsec. */
const offloads = [
  'swp_outer_l4_offset',
  'swp_outer_l3_offset',
  'swp_inner_l4_offset',
  'swp_inner_l3_offset',
  'swp_flags',
  'metadata',
];
const seldomSet: FieldsByType = { eth: [...offloads, 'insert_trailer'], ethVlan: offloads };

/** How a transport's reading of the bytes looks. */
interface Reading {
  /** Findings, and fields that no real WQE would have so. */
  readonly oddities: number;
  /** The transport's segment has no such field, and something follows it. */
  readonly hasCredibleRoute: boolean;
  /** It has a compact address vector or Ethernet offloads. Programs use them, but most bytes can pass for them. */
  readonly isUncommon: boolean;
}

function examine(
  bytes: Uint8Array,
  { layout: { type }, offset }: PlacedSegment,
): { oddities: number; isUncommon: boolean } {
  const isSet = (name: string): boolean => Boolean(readBits(bytes, offset, fieldOf(type, name)));
  const isCompact = (type === 'av' || type === 'dcAv') && !isSet('ext');
  const hasOffloads = (seldomSet[type] ?? []).some(isSet);
  const needed = isCompact ? ['destination', 'rlid'] : hasOffloads ? ['cs_flags'] : (usuallySet[type] ?? []);
  return {
    oddities: (usuallyZero[type] ?? []).filter(isSet).length + needed.filter((name) => !isSet(name)).length,
    isUncommon: isCompact || hasOffloads,
  };
}

let trial: QueueContext | undefined;

function read(bytes: Uint8Array, transport: Transport): Reading {
  trial ??= new QueueContext({ staleBytes: true });
  trial.transport = transport;
  const verdict = stage(bytes).checkWqe(0, bytes.length, trial);
  const segments = lastReport().segments();
  const looks = segments.map((segment) => examine(bytes, segment));
  return {
    oddities: looks.reduce((sum, { oddities }) => sum + oddities, errorsIn(verdict) + warningsIn(verdict)),
    hasCredibleRoute: segments.length > 2 && segments[1]?.layout.opaque === false && looks[1]?.oddities === 0,
    isUncommon: looks.some(({ isUncommon }) => isUncommon),
  };
}

/** An uncommon reading must be flawless, or it would explain away the faults of broken WQEs. */
function isBetter(reading: Reading, best: Reading): boolean {
  if (!reading.hasCredibleRoute || reading.oddities >= best.oddities) return false;
  return !reading.isUncommon || reading.oddities === 0;
}

/** The commonest transport that has the opcode, unless its reading is odd and another's segment is plainly there. */
export function guessTransport(bytes: Uint8Array): Transport {
  const info = bytes.length < OCTOWORD_BYTES ? undefined : opcodeInfo[ctrl.opcode(bytes, 0)];
  const allowed = info?.transports ?? CANDIDATES;
  const [commonest = 'rc', ...others] = CANDIDATES.filter((transport) => allowed.includes(transport));
  let best = { transport: commonest, ...read(bytes, commonest) };
  for (const transport of others) {
    if (best.oddities === 0) break;
    const reading = read(bytes, transport);
    if (isBetter(reading, best)) best = { transport, ...reading };
  }
  return best.transport;
}
