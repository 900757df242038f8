/** A WQE does not say its transport, so when nobody else does, the reading that looks least odd is taken. */

import { readBits } from '../format/bits.js';
import type { Transport } from '../format/opcodes.js';
import { fieldOf } from '../format/segments/index.js';
import { QueueContext } from '../sandbox/queue-context.js';
import type { PlacedSegment } from '../sandbox/report.js';
import { errorsIn, lastReport, warningsIn } from '../sandbox/report.js';
import { stage } from '../sandbox/staging.js';

const ALTERNATIVES: readonly Transport[] = ['eth', 'ud', 'xrc', 'dci'];

/** Fields that real WQEs nearly always leave zero, and those that they nearly never do. */
const usuallyZero: Readonly<Record<string, readonly string[]>> = {
  raddr: ['reserved_at_96'],
  xrc: ['reserved_at_0', 'reserved_at_32'],
  av: ['reserved_at_32', 'reserved_at_65'],
  dcAv: ['reserved_at_65'],
  avExtension: ['reserved_at_0'],
  eth: [
    'swp_outer_l4_offset',
    'swp_outer_l3_offset',
    'swp_inner_l4_offset',
    'swp_inner_l3_offset',
    'swp_flags',
    'reserved_at_48',
    'metadata',
    'insert_trailer',
    'reserved_at_98',
  ],
  ethVlan: [
    'swp_outer_l4_offset',
    'swp_outer_l3_offset',
    'swp_inner_l4_offset',
    'swp_inner_l3_offset',
    'swp_flags',
    'reserved_at_48',
    'metadata',
    'reserved_at_97',
  ],
};
const usuallySet: Readonly<Record<string, readonly string[]>> = {
  data: ['lkey'],
  raddr: ['rkey'],
  xrc: ['srqn'],
  av: ['ext'],
  dcAv: ['ext'],
};

function oddFields(bytes: Uint8Array, { layout, offset }: PlacedSegment): number {
  const isSet = (name: string): boolean => Boolean(readBits(bytes, offset, fieldOf(layout.type, name)));
  const stray = usuallyZero[layout.type]?.filter(isSet) ?? [];
  const blank = usuallySet[layout.type]?.filter((name) => !isSet(name)) ?? [];
  return stray.length + blank.length;
}

let trial: QueueContext | undefined;

function read(bytes: Uint8Array, transport: Transport): { oddness: number; credible: boolean } {
  trial ??= new QueueContext({ staleBytes: true });
  trial.transport = transport;
  const verdict = stage(bytes).checkWqe(0, bytes.length, trial);
  const spans = lastReport().segments();
  const findings = errorsIn(verdict) + warningsIn(verdict);
  const odd = spans.map((span) => oddFields(bytes, span));
  const routeLooksReal = spans.length > 2 && spans[1]?.layout.opaque === false && odd[1] === 0;
  return { oddness: odd.reduce((sum, count) => sum + count, findings), credible: routeLooksReal };
}

/** RC, unless its reading is odd and another transport's segment is plainly there. */
export function guessTransport(bytes: Uint8Array): Transport {
  let best: Transport = 'rc';
  let least = read(bytes, best).oddness;
  for (const transport of ALTERNATIVES) {
    if (least === 0) break;
    const { oddness, credible } = read(bytes, transport);
    if (credible && oddness < least) [best, least] = [transport, oddness];
  }
  return best;
}
