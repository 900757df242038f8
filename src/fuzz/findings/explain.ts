// A finding in words, as C, and as a test. None of them needs a device.

import { hex } from '../../base/hex.js';
import { decodeIn } from '../../wqe/decode.js';
import { decodeWqe, renderEntry, toCArray, type WqeEntry } from '../../wqe/index.js';
import type { FuzzCase, PeerState, Posting, ReceiveKind } from '../cases/case.js';
import { Fields, holdsLocalKey, Kind } from '../cases/fields.js';
import { walked } from '../cases/staged-wqe.js';
import { CLIENT_QPN, positionOfKey, receiveEntries, SERVER_QPN, testbedKeys } from '../cases/testbed.js';
import { Predictor } from '../model/predictor.js';
import { caseFromJson } from './case-json.js';
import { type FuzzFinding, parseFinding } from './finding.js';

const POSTINGS: Record<Posting, string> = {
  raw: 'posted raw',
  ordinary: 'built by libmlx5 as an ordinary request',
  ring: 'written into the ring, its index added to the producer counter',
};
const PEERS: Record<PeerState, string> = {
  ready: 'is ready',
  noRights: 'enables no remote access',
  down: 'is in reset',
};
const KEY_NOTES: Record<string, string> = { foreign: ', in another protection domain', stale: ', deregistered' };

/** One line that says what went wrong. */
export function headlineOf({ id, expected, observed, rules, case: json }: FuzzFinding): string {
  const cause = [json?.transport, ...rules].filter(Boolean).join(', ');
  return `${id}: expected ${expected}, got ${observed}${cause && ` (${cause})`}`;
}

function describeReceive(kind: ReceiveKind): string {
  const pieces = receiveEntries[kind].map(
    ({ length, lkey, address }) => `${length} bytes at ${hex(address)} under ${hex(lkey)}`,
  );
  return pieces.length === 0 ? 'has posted no receive' : `receives into ${pieces.join(', ')}`;
}

function keysUsedBy({ steps, transport }: FuzzCase): string[] {
  const used = new Set<number>();
  for (const { bytes } of steps) {
    const staged = walked(bytes, transport);
    used.add(positionOfKey(staged.get(Fields.imm)));
    for (let position = 1; position < staged.count; position++) {
      const kind = staged.kindAt(position);
      if (kind === Kind.raddr || holdsLocalKey(kind))
        used.add(positionOfKey(staged.get(kind === Kind.raddr ? Fields.rkey : Fields.lkey, staged.offsetAt(position))));
    }
  }
  return testbedKeys
    .filter((_, position) => used.has(position))
    .map(({ key, name, kind, address, length, access }) => {
      const state =
        length === 0 ? 'free' : `${length} bytes at ${hex(address)}, rights: ${access.join(' ') || 'local read only'}`;
      return `Key ${hex(key)} (${name}): ${kind}, ${state}${KEY_NOTES[name] ?? ''}.`;
    });
}

function summary(finding: FuzzFinding): string[] {
  const { profile, detail, seed, caseNumber, reproduced } = finding;
  const lines = [
    headlineOf(finding),
    ...(detail ? [detail] : []),
    `Seen on ${profile.device} (${profile.simulated ? 'simulated' : `firmware ${profile.firmware}`}) in case ${caseNumber} of seed ${seed}.`,
    ...(reproduced ? [] : ['It did not happen again when tried, so it may depend on earlier cases or on timing.']),
  ];
  if (!finding.case) return lines;
  const { transport, peer, receive, blocksToRingEnd } = finding.case;
  lines.push(
    `The ${transport} queue pair is ${hex(CLIENT_QPN)}. Its peer, ${hex(SERVER_QPN)}, ${PEERS[peer]} and ${describeReceive(receive)}.`,
  );
  if (blocksToRingEnd > 0) lines.push(`The first WQE starts ${blocksToRingEnd} blocks before the ring's end.`);
  return [...lines, ...keysUsedBy(caseFromJson(finding.case))];
}

/** The finding, and each of its WQEs field by field with what today's validator predicts for it. */
export function explainFinding(given: FuzzFinding, options: { readonly color?: boolean } = {}): string {
  const finding = parseFinding(given);
  const lines = summary(finding);
  if (!finding.case) return lines.join('\n');
  const fuzzCase = caseFromJson(finding.case);
  const entries: WqeEntry[] = [];
  const prediction = new Predictor(finding.profile).predict(fuzzCase, ({ bytes }, { queue }) =>
    entries.push(decodeIn(bytes, queue)),
  );
  for (const [position, { bytes, via }] of fuzzCase.steps.entries()) {
    const predicted = prediction.steps[position]?.status ?? (prediction.gap ? 'unknown' : 'wr_flush_err');
    lines.push(
      '',
      `WQE ${position + 1} of ${fuzzCase.steps.length}, ${POSTINGS[via]}. Predicted status: ${predicted}.`,
    );
    lines.push(renderEntry(entries[position] ?? decodeWqe(bytes, { transport: fuzzCase.transport }), options));
  }
  return lines.join('\n');
}

/** C definitions of the finding's WQEs, under a comment that says which keys and addresses to replace. */
export function findingToC(given: FuzzFinding): string {
  const finding = parseFinding(given);
  // Nothing in a file may end the comment, start another, or splice lines.
  const comment = summary(finding)
    .join('\n')
    .replace(/\*\/|\/\*|\\|\?\?/g, '_')
    .replaceAll('\n', '\n * ');
  const steps = finding.case ? caseFromJson(finding.case).steps : [];
  return [`/*\n * ${comment}\n */`, ...steps.map(({ bytes }, position) => toCArray(bytes, `wqe_${position + 1}`))].join(
    '\n',
  );
}

/** A vitest file that fails for as long as the finding replays. */
export function findingToTest(given: FuzzFinding): string {
  const finding = parseFinding(given);
  return [
    "import { expect, test } from 'vitest';",
    "import { parseFinding, replay } from 'wqekit/fuzz';",
    '',
    `const finding = parseFinding(${JSON.stringify(finding, undefined, 2)});`,
    '',
    `test(${JSON.stringify(headlineOf(finding))}, async () => {`,
    '  const { surprise } = await replay(finding);',
    '  expect(surprise).toBeUndefined();',
    '}, 60_000);',
  ].join('\n');
}
