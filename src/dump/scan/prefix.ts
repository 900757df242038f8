/** What the start of a line says of who printed it, and when. */
import type { Loose } from '../../format/statuses.js';
import { find, numberOf } from '../format.js';
import type { Origin } from '../found.js';

const MONTH = 'Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec';
const CLOCK = String.raw`\d\d?:\d\d:\d\d(?:[.,]\d+)?`;
const VARYING_PARTS = new RegExp(
  [
    String.raw`\d{4}[-/]\d\d[-/]\d\dT?`,
    String.raw`(?:${MONTH}) *\d\d?(?!\d)`,
    CLOCK,
    String.raw`[+-]?(?<!\d)\d+\.\d{3,}(?!\.)`,
    String.raw`\d{10,}`,
    // The kernel prints a header and its rows at different levels.
    String.raw`<\d>|\b(?:warn(?:ing)?|info|notice|err(?:or)?|debug)\b`,
    'cqe_dump:',
    String.raw`[\s>|\`*+-]`,
  ].join('|'),
  'gi',
);

let last = { prefix: '', stable: '' };

/** What is left of a line's prefix once the times are gone: the part that tells one rank or host from another. */
export function linePrefixOf(prefix: string): string {
  if (prefix !== last.prefix) last = { prefix, stable: prefix.replace(VARYING_PARTS, '').toLowerCase() };
  return last.stable;
}

/** UCX's `[host:pid:thread]`, and NCCL's `host:pid:thread [gpu]`. */
const PROCESS = /\[([a-z][\w.-]*):(\d+) *:\d+(?::\d+)?\]|(?<![\w.-])([a-z][\w.-]*):(\d+)(?::\d+)? +\[\d+\]/i;
const SYSLOG_HOST = new RegExp(
  String.raw`(?<![\w.-])([a-z][\w.-]*) +kernel: |(?:${MONTH}) +\d+ ${CLOCK} ([a-z][\w.-]*) \S+\]: `,
  'i',
);
const RANK = /\[\d+,(\d+)\]<std|\brank[ =:_]?(\d+)[\]:]/i;
/** The kernel's seconds since boot are left out, as those of two hosts cannot be compared. */
const TIME = new RegExp(
  String.raw`((?:\d{4}[-/]\d\d[-/]\d\d[T ]|(?:${MONTH}) +\d+ |(?<=\b[IWEF])\d{4} )?(?<![\d:a-z])${CLOCK}|(?<=[[:])\d{10}(?:\.\d+)?(?=[\]:]))`,
);
/** A network interface follows the PCI address with no colon between. After a colon comes the name of a function. */
const DEVICE =
  /mlx5_core +[\da-f:.]+\d +([\w.-]+):|infiniband +([\w.-]+):|\b(mlx5_(?:bond_)?\d+):|mlx5_core +([\da-f:.]+):/i;

/** Names the process that printed the line, where the prefix does. */
export function processOf(prefix: string): string {
  const [, ...parts] = PROCESS.exec(prefix) ?? [];
  return parts.filter(Boolean).join(':');
}

export function originIn(prefix: string): Loose<Origin> {
  if (prefix === '') return {};
  const [, ucxHost, , ncclHost] = PROCESS.exec(prefix) ?? [];
  const firstGroup = (pattern: RegExp): string | undefined => pattern.exec(prefix)?.slice(1).find(Boolean);
  return {
    host: firstGroup(SYSLOG_HOST) ?? ucxHost ?? ncclHost,
    device: firstGroup(DEVICE),
    rank: numberOf(firstGroup(RANK)),
    time: find(TIME, prefix),
  };
}
