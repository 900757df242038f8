/** The vocabulary of the rule table. The sandbox decides that a fault is there; the table says what it means. */

export type Severity = 'error' | 'warning';

/** How well a statement is supported, strongest first. Nothing was measured on a card by this project. */
export type Evidence = 'public report' | 'documented' | 'driver code' | 'inferred' | 'unknown';

/** The completions that a rule can predict. */
export type ExpectedStatus =
  | 'loc_len_err'
  | 'loc_qp_op_err'
  | 'loc_prot_err'
  | 'mw_bind_err'
  | 'rem_inv_req_err'
  | 'rem_access_err'
  | 'rem_op_err'
  | 'retry_exc_err'
  | 'rnr_retry_exc_err'
  | 'success'
  | 'unknown';

export interface Fault {
  /** The guilty field of the segment that the sandbox names. */
  readonly field: string;
  readonly message: (found: bigint, expected: bigint) => string;
}

/** What the device or the run says of something that it saw, by name. */
export type Facts = Readonly<Record<string, number | bigint | string | undefined>>;

export interface RuleInfo {
  /** Stable: scripts may match on it. */
  readonly name: string;
  /** Groups the rules that guard one condition, such as D5 for local keys. */
  readonly id: string;
  readonly severity: Severity;
  /** What the rule must be told: nothing but the bytes, a context, the order of posting, or what happens in a run. */
  readonly needs: 'bytes' | 'context' | 'sequence' | 'run';
  readonly summary: string;
  /** The sender's completion. `success` when the fault does not fail the WQE. */
  readonly completion: ExpectedStatus;
  /** The peer detects it, so on UC and UD the sender sees success and the message is lost. */
  readonly remote?: true;
  readonly source: string;
  readonly evidence: Evidence;
  readonly completionEvidence: Evidence;
}

export interface Rule extends RuleInfo {
  /** The ways of breaking it that the sandbox finds in bytes. */
  readonly faults: Readonly<Record<string, Fault>>;
  /** Those that only a run shows: the message for each, under the stable name by which it is reported. */
  readonly reports?: Readonly<Record<string, (facts: Facts) => string>>;
}

/** A rule as its table gives it. A completion that is left out is unknown. */
export type RuleRow = Omit<Rule, Predicted> & Partial<Pick<Rule, Predicted>>;
type Predicted = 'completion' | 'completionEvidence';

export function completed(row: RuleRow): Rule {
  return { completion: 'unknown', completionEvidence: 'unknown', ...row };
}

/** A rule whose breach is in no WQE's bytes. */
export function runRule(row: Omit<RuleRow, 'id' | 'needs' | 'faults'> & Required<Pick<Rule, 'reports'>>): Rule {
  return completed({ id: 'R', needs: 'run', faults: {}, ...row });
}

export function fault(field: string, message: Fault['message']): Fault {
  return { field, message };
}

/** Likely mistakes behind a finding. A slip's position here, counted from 1, is its number in the sandbox. */
export const slips = {
  'words-not-swapped': 'The control words make sense read little-endian: convert each with htobe32',
  'key-not-swapped': 'Byte-swapped, it is a known key: convert it with htobe32',
  'value-not-swapped': 'Byte-swapped, it fits: convert lengths with htobe32 and addresses with htobe64',
  'stale-key': 'A known key differs only in its low byte, so this one is probably from before a rebind',
  'index-in-opmod': 'If the producer counter has passed 65535, it spilled into opmod: mask it to 16 bits',
  'index-repeated': 'The WQE before it has the same index: each poster must reserve its own',
  'ds-in-blocks': 'ds matches the size in 64-byte blocks, but it counts 16-byte units',
  'ds-without-ctrl': 'ds is one short, as if the control segment was not counted',
  'ds-overflow': 'Bits above ds are set, so the size overflowed its 6 bits: a WQE holds at most 1008 bytes',
  'inline-rounding': 'An inline segment takes align(4 + n, 16) bytes, not 4 + align(n, 16)',
  'av-not-counted': 'It would fit on RC: the address vector takes room, so the inline limit is lower here',
  'fences-ored': 'fm is a number, not a set of flags: 0x80 already includes the small fence',
  'qkey-in-low-word': 'The Q_Key is in bytes 4 to 7: mlx5dv_set_dgram_seg needs it shifted left by 32',
  overwritten: 'Both the QP number and the index are wrong, so the slot was probably overwritten by another poster',
  'not-wrapped': "This part lies past the ring's end: check that the writer continues at the ring's start",
} as const;
export type Slip = keyof typeof slips;
