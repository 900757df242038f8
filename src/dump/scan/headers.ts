import type { Transport } from '../../wqe/index.js';
import { defined, type Origin, type Program } from '../found.js';
import { deviceOf, hostOf, linePrefixOf } from './clean.js';
import { decimal, fromDecimal, fromHex, type Groups, hex, message } from './pattern.js';

export type Content = 'error-cqe' | 'cqe' | 'wqe' | 'completion-ring' | 'send-ring' | 'receive-ring';

/** A line that says which bytes follow. */
export interface Header {
  readonly line: number;
  readonly content: Content;
  readonly linePrefix: string;
  readonly origin: Origin;
  readonly transport?: Transport | undefined;
  /** The line also reports the error in words, so nothing is lost if no bytes follow. */
  readonly isAlsoReport: boolean;
  /** In bytes; a WQE without one is as long as its ds says. */
  length?: number | undefined;
  failedSlot?: { index: number; blocks: number } | undefined;
}

interface HeaderFormat {
  readonly program: Program;
  readonly content: Content;
  /** Kept short, so that it survives a wrapped line. */
  readonly start: RegExp;
  /** The rest, which a mailer may have moved to the next line. */
  readonly details?: RegExp;
  readonly transport?: Transport;
  readonly isAlsoReport?: boolean;
}

const CQE_BYTES = 64;
const DPDK_DETAILS = message`at \[\w+\], len=${decimal('length')}`;

const FORMATS: readonly HeaderFormat[] = [
  // drivers/infiniband/hw/mlx5/cq.c, before and after the status moved into the header
  { program: 'mlx5_ib', content: 'error-cqe', start: message`dump error cqe(?!\\n")` },
  { program: 'mlx5_ib', content: 'error-cqe', start: message`dump_cqe:\d+:\(pid \d+\): WC error`, isAlsoReport: true },
  // drivers/net/ethernet/mellanox/mlx5/core/en/txrx.h and wq.c
  {
    program: 'mlx5e',
    content: 'error-cqe',
    start: message`(?<!(?:Requestor|Responder) )Error cqe on cqn(?! 0x%)`,
    isAlsoReport: true,
  },
  {
    program: 'mlx5e',
    content: 'wqe',
    transport: 'eth',
    start: message`WQE DUMP: WQ size(?! %)`,
    details: message`size ${decimal('blocks')} WQ cur size \d+, WQE index ${hex('index')}, len: ${decimal('length')}`,
  },
  // rdma-core's providers/mlx5/cq.c and qp.c
  {
    program: 'libmlx5',
    content: 'error-cqe',
    start: message`mlx5: (?<host>[\w.-]{1,255}): got completion(?: with(?: error:?)?)?|got completion with error:(?!\\n")`,
  },
  { program: 'libmlx5', content: 'cqe', start: message`dump cqe for cqn 0x[\da-f]+` },
  { program: 'libmlx5', content: 'wqe', start: message`dump wqe at (?:0x)?[\da-f]+\b` },
  // DPDK's drivers/net/mlx5, through rte_hexdump
  { program: 'DPDK', content: 'error-cqe', start: message`MLX5 Error CQE:(?!")`, details: DPDK_DETAILS },
  { program: 'DPDK', content: 'completion-ring', start: message`MLX5 Error CQ:(?!")`, details: DPDK_DETAILS },
  {
    program: 'DPDK',
    content: 'send-ring',
    transport: 'eth',
    start: message`MLX5 Error SQ:(?!")`,
    details: DPDK_DETAILS,
  },
  { program: 'DPDK', content: 'receive-ring', start: message`MLX5 Error RQ:(?!")`, details: DPDK_DETAILS },
];

const MAY_BE_HEADER = /[cw]qe|completion|MLX5\s*Error/i;
const PREFIX_REACH = 300;

export interface HeaderMatch {
  readonly header: Header;
  readonly start: number;
  readonly end: number;
  /** Reads the details from the header's text once more of it is known, and says whether they were there. */
  readonly complete: (text: string) => boolean;
}

/** The first header in a line. */
export function findHeader(text: string, line: number): HeaderMatch | undefined {
  if (!MAY_BE_HEADER.test(text)) return undefined;
  let first: { format: HeaderFormat; match: RegExpExecArray } | undefined;
  for (const format of FORMATS) {
    const match = format.start.exec(text);
    if (match && (!first || match.index < first.match.index)) first = { format, match };
  }
  if (!first) return undefined;

  const { format, match } = first;
  const { program, content, transport, isAlsoReport = false } = format;
  const prefix = text.slice(Math.max(0, match.index - PREFIX_REACH), match.index);
  const origin = defined<Origin>({
    line,
    program,
    host: match.groups?.host ?? hostOf(prefix),
    device: deviceOf(prefix),
  });
  const length = content.endsWith('cqe') ? CQE_BYTES : undefined;
  const header: Header = { line, content, linePrefix: linePrefixOf(prefix), origin, transport, isAlsoReport, length };
  const complete = (whole: string): boolean => {
    const groups: Groups | undefined = format.details?.exec(whole)?.groups;
    if (!groups) return !format.details;
    const [index, blocks] = [fromHex(groups.index), fromDecimal(groups.blocks)];
    header.length = fromDecimal(groups.length);
    header.failedSlot = index !== undefined && blocks ? { index, blocks } : undefined;
    return true;
  };
  return { header, start: match.index, end: match.index + match[0].length, complete };
}
