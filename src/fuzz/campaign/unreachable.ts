import { cqeRules } from '../../format/rules/cqe.js';
import { runRules } from '../../format/rules/run/index.js';
import type { Profile } from '../model/profile.js';

type Reasons = Record<string, string>;

const all = (rules: readonly string[], reason: string): Reasons =>
  Object.fromEntries(rules.map((rule) => [rule, reason]));

const NEVER: Reasons = {
  ...all(
    cqeRules.map(({ name }) => name),
    'it is about a CQE, not a send WQE',
  ),
  ...all(
    runRules.map(({ name }) => name),
    'only `wqekit run --check` sees it',
  ),
  'receive-unterminated': 'it is about a receive entry, which libmlx5 writes',
  ...all(['ring-overrun', 'no-signaled-wqe'], 'it takes a full ring, and a case never fills one'),
  'doorbell-record': 'the fuzzer never writes a doorbell record itself',
  'address-byte-order': 'it is a guess made only when the keys are not known',
  'bad-signature': 'the queue pairs have signatures off',
};

const ETHERNET_RULES = ['inline-header-too-short', 'inline-header-past-ds', 'bad-tso', 'mss-on-send'];
const SKIPPED_RULES = [
  'unknown-opcode',
  'undefined-opmod',
  'masked-atomic-opmod',
  'masked-atomic-size',
  'buffer-shorter-than-ds',
  'wrong-destination',
  'umr-pointer-misaligned',
  'compact-av-unsupported',
  'av-without-mac',
];

/** The rules that no case can break on this device, each with the reason. */
export function unreachableRules({ confined, linkLayer, transports }: Profile): Readonly<Reasons> {
  return {
    ...NEVER,
    ...(linkLayer === 'ib' &&
      all(['compact-av-unsupported', 'av-without-mac'], 'it takes a RoCE port, such as port 2 of the software NIC')),
    ...(!transports.includes('eth') && all(ETHERNET_RULES, 'it takes the eth transport')),
    ...(!transports.includes('ud') && { 'wrong-qkey': 'it takes the ud transport' }),
    ...(!transports.includes('dci') && { 'wrong-dc-key': 'it takes the dci transport' }),
    ...(confined &&
      all(SKIPPED_RULES, "on a real card such a WQE is skipped, as it could reach what is not the fuzzer's")),
  };
}
