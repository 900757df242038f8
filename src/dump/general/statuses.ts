/** Finds a completion's status in any program's line, by the words, the name or the number that they all print. */
import { type StatusName, statuses, statusNamed, statusOfSyndrome } from '../../format/statuses.js';
import { find, numberOf, type Reading } from '../format.js';
import { placesIn, qpnIn, vendorCodeIn } from './details.js';
import { ABOUT_RDMA, anyOf, isProse, keyOf } from './prose.js';

/** How much a phrase proves: only RDMA has it, other networks have it too, or any program may print it. */
type Rarity = 'unique' | 'common' | 'generic';

/** The words of `ibv_wc_status_str`, then those of the kernel's `ib_wc_status_msg` and others, old and new. */
const WORDS: Record<Exclude<StatusName, 'success'>, Partial<Record<Rarity, string[]>>> = {
  loc_len_err: { unique: ['local length error'] },
  loc_qp_op_err: { unique: ['local QP operation error', 'local queue pair operation error'] },
  loc_eec_op_err: { unique: ['local EE context operation error'] },
  loc_prot_err: { unique: ['local protection error'], common: ['local protection on'] },
  wr_flush_err: { unique: ['Work Request Flushed Error', 'work request flushed', 'WR flushed'] },
  mw_bind_err: {
    unique: ['memory management operation error', 'memory bind operation error', 'memory window bind error'],
  },
  bad_resp_err: { common: ['bad response error'] },
  loc_access_err: { common: ['local access error'] },
  rem_inv_req_err: {
    unique: ['remote invalid request error', 'remote invalid request'],
    generic: ['invalid request error'],
  },
  rem_access_err: { common: ['remote access error', 'remote access on'] },
  rem_op_err: { common: ['remote operation error'] },
  retry_exc_err: {
    unique: [
      'transport retry counter exceeded',
      'transport retry count exceeded',
      'transport retry counter exceeded error',
    ],
    common: ['retry exceeded error', 'retry counter exceeded', 'retry counter exceeded error'],
    generic: ['retry exceeded'],
  },
  rnr_retry_exc_err: {
    unique: [
      'RNR retry counter exceeded',
      'RNR retry count exceeded',
      'RNR retry exceeded',
      'RNR retry exceeded error',
      'RNR retry counter exceeded error',
    ],
  },
  loc_rdd_viol_err: { unique: ['local RDD violation error'] },
  rem_inv_rd_req_err: { unique: ['remote invalid RD request'] },
  rem_abort_err: { generic: ['remote aborted error', 'aborted error', 'operation aborted'] },
  inv_eecn_err: { unique: ['invalid EE context number'] },
  inv_eec_state_err: { unique: ['invalid EE context state'] },
  fatal_err: { generic: ['fatal error'] },
  resp_timeout_err: { common: ['response timeout error'] },
  general_err: { generic: ['general error'] },
  tm_err: { generic: ['TM error'] },
  tm_rndv_incomplete: { unique: ['TM software rendezvous'] },
};

/** A program that polls the ring itself names a syndrome as mlx5dv.h does, which spells out these parts. */
const SPELLED_OUT: Partial<Record<string, string>> = {
  loc: 'local',
  rem: 'remote',
  len: 'length',
  inv: 'inval',
  abort: 'aborted',
};
const syndromeName = (status: string): string =>
  status.replace(/[a-z]+/g, (part) => SPELLED_OUT[part] ?? part).replace(/^retry/, 'transport_retry');

const PHRASES = Object.entries(WORDS).flatMap(([status, byRarity]) => {
  const ofSyndrome = statusNamed(status)?.syndrome ? [syndromeName(status)] : [];
  const names = [
    ...['IBV_WC_', 'IB_WC_', 'WC_'].map((prefix) => prefix + status),
    ...ofSyndrome.map((name) => `MLX5_CQE_SYNDROME_${name}`),
  ];
  // Some programs leave out the prefix, and a name of three parts is rare enough without it.
  const common = [...(byRarity.common ?? []), ...[status, ...ofSyndrome].filter((name) => /_.*_/.test(name))];
  return Object.entries({ ...byRarity, common, unique: [...(byRarity.unique ?? []), ...names] }).flatMap(
    ([rarity, phrases]) =>
      phrases.map((phrase) => ({ phrase, status: status as StatusName, rarity: rarity as Rarity })),
  );
});
const BY_KEY = new Map(PHRASES.map((row) => [keyOf(row.phrase), row]));
const PHRASE = anyOf(PHRASES.map(({ phrase }) => phrase));

export const STATUS_STEMS: readonly string[] = [
  ...PHRASES.flatMap(({ phrase }) => (/^(?:IBV?|MLX5)_/.test(phrase) ? [] : phrase)),
  ...[
    'wc status',
    'work completion',
    'vendor err',
    'vend err',
    'vendor code',
    'vendor synd',
    'vendor 0x',
    ' poll cq',
    ' wr id 0',
  ],
  ...['with status 0x', ' syndrome', 'err synd'],
  ...['with', 'err', 'fail', 'status'].flatMap((word) => [`completion ${word}`, ` cqe ${word}`]),
];

/** The status that a known message words, wherever in the text it stands. */
export function statusInWords(text: string): StatusName | undefined {
  return BY_KEY.get(keyOf(PHRASE.exec(text)?.[0] ?? ''))?.status;
}

const NUMBER = String.raw`(0x[\da-f]{1,2}|\d{1,2})\b(?![.:]\d)`;
const NUMBER_BEFORE = new RegExp(String.raw`(?<![\w.:-])${NUMBER}[\s:,=()[\]"'-]{1,5}$`, 'i');
const NUMBER_AFTER = new RegExp(String.raw`^[\s:,=()[\]"']{1,4}(?:status\D{1,9})?${NUMBER}`, 'i');
const STATUS_NUMBER = new RegExp(
  String.raw`(?:(?<!(?:non-zero|exit|vendor)[\s_]*)status(?:[\s_]*(?:code|number))?|(?:completion|cqe|wc)\s+(?:error|failed|with\s+error(?!:)))["']?[\s:=(]{1,4}${NUMBER}`,
  'i',
);
/** A bare number is a completion's status only beside what a work completion has. */
const NAMES_A_COMPLETION = /(?<![a-z])(?:wc|wr_?id|work\s*completion|poll[\s_]*cq)(?![a-z])/i;
const OF_A_COMPLETION = /status|completion|completed|(?<![a-z])(?:wc|cqe?|slice)(?![a-z])/i;
const OF_A_REQUEST = /\b(?:send|recv|receive|write|read|post|request|transfer)\b.*\bstatus|completion/i;
/** The words end a message about a failed request, as `perror` would put them. */
const ENDS_A_FAILURE = /\b(?:send|recv|receive|write|read|put|get|transfer)\b.*(?:fail\w*|error)\s*:\s*$/i;
/** Programs put the words after a sign, or after one of these. */
const AFTER_A_PLAIN_WORD =
  /(?<![\w.:/-])(?!(?:status|with|err(?:or)?|fail\w*|fatal|warn\w*|got|to|is|was|code|reason|result|completion|returned|received|reported)\s+$)[a-z]+\s+$/i;
/** A counter of the status that stands at 0. */
const NEVER_HAPPENED = /^(?:["']?\}|\s*(?:count|total)?\s*[:=])\s*0(?:$|[\s,;])/i;
/** A compiler's or MPI's "fatal error" goes on to say what it was. */
const INTRODUCES = /^\s*(?::\s*[a-z]|in\s|during\s|occurred)/i;

function isCredible(rarity: Rarity, before: string, after: string, hasNumber: boolean): boolean {
  const line = `${before} ${after}`;
  if (NEVER_HAPPENED.test(after)) return false;
  if (rarity === 'unique') return hasNumber || !AFTER_A_PLAIN_WORD.test(before) || ABOUT_RDMA.test(line);
  if (rarity === 'common')
    return (
      hasNumber ||
      ABOUT_RDMA.test(line) ||
      OF_A_REQUEST.test(before) ||
      (ENDS_A_FAILURE.test(before) && !/\w/.test(after))
    );
  if (hasNumber) return ABOUT_RDMA.test(line) || OF_A_REQUEST.test(before);
  return ABOUT_RDMA.test(line) && OF_A_COMPLETION.test(before) && !INTRODUCES.test(after);
}

function byWords(text: string, match: RegExpExecArray): StatusName | undefined {
  const { status, rarity = 'generic' } = BY_KEY.get(keyOf(match[0])) ?? {};
  const [before, after] = [text.slice(0, match.index), text.slice(match.index + match[0].length)];
  const numbers = [find(NUMBER_BEFORE, before.slice(-16)), find(NUMBER_AFTER, after)].map(numberOf);
  const hasNumber = numbers.includes(statusNamed(status)?.code);
  const hasCodes = hasNumber || vendorCodeIn(text, undefined) !== undefined;
  // A line that names several statuses is a list of them, or a table.
  const isList = !hasCodes && (statusInWords(after) ?? status) !== status;
  return isList || isProse(text, match, hasCodes) || !isCredible(rarity, before, after, hasNumber) ? undefined : status;
}

function byNumber(text: string): StatusName | undefined {
  const match = STATUS_NUMBER.exec(text);
  const status = match && statuses[numberOf(match[1]) ?? 0];
  if (!match || !status?.code || isProse(text, match)) return undefined;
  const isCompletion = NAMES_A_COMPLETION.test(text) || vendorCodeIn(text, undefined) !== undefined;
  // NVMe, USB and io_uring have completions and CQEs with statuses of their own.
  const isRdma = /completion|cqe/i.test(text) && ABOUT_RDMA.test(text.replace(/cqe/gi, '')) && !/nvme/i.test(text);
  return isCompletion || isRdma ? status.name : undefined;
}

/** A program that polls the ring itself prints the CQE's own syndrome, with the vendor's beside it. */
const SYNDROME =
  /(?<![a-z_])(?<!(?:vendor|vend|hw|err)\s)(?:cqe_|err_)?synd(?:rome)?["']?[\s:=(]{1,4}(0x[\da-f]{1,2}|\d{1,2})\b/i;

function bySyndrome(text: string): StatusName | undefined {
  const match = SYNDROME.exec(text);
  if (!match || vendorCodeIn(text, undefined) === undefined || isProse(text, match, true)) return undefined;
  return statusOfSyndrome(numberOf(match[1]))?.name;
}

export function readStatus(text: string): Reading | undefined {
  const match = PHRASE.exec(text);
  const status =
    (match && byWords(text, match)) ||
    (match && isProse(text, match) ? undefined : (bySyndrome(text) ?? byNumber(text)));
  return status && { ...detailsOf(text, status), status };
}

export function detailsOf(text: string, status: StatusName | undefined): Reading {
  const vendorSyndrome = vendorCodeIn(text, statusNamed(status)?.syndrome);
  const hardwareSyndrome = numberOf(find(/\bhw_?(?:err(?:or)?_)?synd(?:rome)?[\s:=]{1,3}(0x[\da-f]{1,2})\b/i, text));
  return { fields: { vendorSyndrome, hardwareSyndrome, qpn: qpnIn(text) }, origin: placesIn(text) };
}
