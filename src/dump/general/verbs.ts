/** Finds a failed call of a verb, and its errno, in any program's line. */
import { errnos } from '../../causes/commands.js';
import { find, numberOf, type Reading } from '../format.js';
import { placesIn } from './details.js';
import { ABOUT_RDMA, anyOf, isProse, keyOf } from './prose.js';

const ACTIONS =
  'alloc bind create dealloc dereg destroy fork get modify open post query reg req rereg resize set'.split(' ');
const CM_CALLS = 'accept bind_addr connect create_qp create_id listen resolve_addr resolve_route'.split(' ');
const VERB = String.raw`(?<verb>ibv_(?:exp_)?(?:${ACTIONS.join('|')})_\w+|\brdma_(?:${CM_CALLS.join('|')})|(?:mlx5|efa)dv_\w+)\b`;
const FAILED = String.raw`(?:fail(?:ed|ure)?|err(?:or)?)\b(?![\s:=]*0\b)`;
const NAMED_CALLS = [
  String.raw`${VERB}(?:\([^()]{0,300}(?:\([^()]*\))?[^()]{0,300}\)[^:.]{0,80}?|(?:\s+\w+){0,3}?)[\s:]*(?:${FAILED}|returned\s+(?:-?[1-9](?!\d*\s+devices?)|null))`,
  String.raw`${VERB}[^;]{0,80}?(?=\berrno[\s:=]+-?[1-9])`,
  String.raw`\b(?:failed|failure|error|cannot|unable|couldn't)\s*(?::|to|in|on|from|calling)?\s*(?:call\s+)?${VERB}`,
].map((source) => new RegExp(source, 'i'));
const DESCRIBES_A_VERB = /\b(?:returns|fails|will|on\s+(?:error|failure))\b/i;
/** As `perror` prints it. */
const NAME_THEN_REASON = new RegExp(String.raw`${VERB}(?:\(\))?:\s*(?=[a-z])`, 'i');

/** Programs that say what they tried, without naming the verb. */
const DESCRIBED: Record<string, string> = {
  'modify QP': 'ibv_modify_qp',
  'create QP': 'ibv_create_qp',
  'create CQ': 'ibv_create_cq',
  'create SRQ': 'ibv_create_srq',
  'create AH': 'ibv_create_ah',
  'register MR': 'ibv_reg_mr',
  'allocate MR': 'ibv_reg_mr',
  'register a MR': 'ibv_reg_mr',
  'register memory': 'ibv_reg_mr',
  'register memory region': 'ibv_reg_mr',
  'allocate PD': 'ibv_alloc_pd',
  'create queue pair': 'ibv_create_qp',
  'create completion queue': 'ibv_create_cq',
  'create address handle': 'ibv_create_ah',
};
const DESCRIBED_BY_KEY = new Map(Object.entries(DESCRIBED).map(([words, verb]) => [keyOf(words), verb]));
const ANY_DESCRIBED = anyOf(Object.keys(DESCRIBED)).source;
const DESCRIBED_CALL = new RegExp(
  String.raw`\b(?:fail(?:ed)?\s+to|unable\s+to|couldn't|could\s+not|cannot)\s+(?<words>${ANY_DESCRIBED})|(?<first>${ANY_DESCRIBED})(?:\s+\w+){0,3}?\s+failed\b`,
  'i',
);

export const VERB_STEMS: readonly string[] = [
  ...[...ACTIONS, 'exp'].map((action) => `ibv ${action} `),
  ...CM_CALLS.map((call) => `rdma ${call}`),
  ...['devx', 'create', 'open', 'init', 'query', 'reg', 'modify'].map((action) => `mlx5dv ${action}`),
  ...['efadv create', ...Object.keys(DESCRIBED)],
];

const ERRNO_BY_KEY = new Map(
  Object.entries(errnos).flatMap(([code, spellings]) => spellings.map((words) => [keyOf(words), Number(code)])),
);
const ERRNO_WORDS = anyOf(Object.values(errnos).flat());
const ERRNO_NUMBER =
  /\b(?:errno|err(?:or)?(?:\s*code)?|ret(?:urned)?|rc|status|failed(?:\s+with)?)[\s:=([]{1,4}-?(\d{1,3})\b(?![.:]\d)/i;
/** NVSHMEM prints the errno before its message, or else 7, which is a code of its own. */
const ERRNO_BEFORE = /non-zero\s*status:\s*-?(?!7\b)(\d{1,3})\b/i;

export function errnoIn(text: string): number | undefined {
  const byWords = ERRNO_BY_KEY.get(keyOf(ERRNO_WORDS.exec(text)?.[0] ?? ''));
  // A call that returns -1 has left its reason in errno.
  return byWords ?? (numberOf(find(ERRNO_NUMBER, text.replace(/-1\b/g, ''))) || undefined);
}

export function readVerb(text: string): Reading | undefined {
  const named = NAMED_CALLS.reduce<RegExpExecArray | null>((found, pattern) => found ?? pattern.exec(text), null);
  const match = named ?? DESCRIBED_CALL.exec(text) ?? NAME_THEN_REASON.exec(text);
  if (!match) return undefined;
  const { verb, first = '', words = first } = match.groups ?? {};
  const reason = text.slice(match.index + match[0].length).replace(/^/, named ? 'failed ' : '');
  const status = errnoIn(reason) ?? numberOf(find(ERRNO_BEFORE, text));
  const isCredible =
    named || (verb ? ERRNO_WORDS.exec(reason)?.index === 0 : !/memory$|queue/i.test(words) || ABOUT_RDMA.test(text));
  const command = verb?.toLowerCase() ?? DESCRIBED_BY_KEY.get(keyOf(words));
  if (!command || !isCredible || DESCRIBES_A_VERB.test(match[0]) || isProse(text, match, status !== undefined))
    return undefined;
  return { notice: { kind: 'command', command, status }, origin: placesIn(text) };
}
