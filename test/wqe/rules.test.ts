import { describe, expect, test } from 'vitest';
import { faults, ruleTable } from '../../src/format/rules/index.js';
import { reportedFinding } from '../../src/wqe/findings.js';
import { rules, validate } from '../../src/wqe/index.js';
import { fetchAdd, localKey, PEER_BASE, peerKey, qpn, read, send, write } from './rules/case.js';
import { controlCases } from './rules/control.js';
import { dataCases } from './rules/data.js';
import { cqeCases, memoryCases } from './rules/memory.js';
import { peerCases } from './rules/peer.js';

const cases = [...controlCases, ...dataCases, ...peerCases, ...memoryCases, ...cqeCases];

test.each(cases)('$rule at $at, and not its near miss', ({ rule, at, status, trips, nearMiss }) => {
  const { findings, expected } = trips();
  expect(findings.map((finding) => `${finding.rule} ${finding.field}@${finding.offset}`)).toEqual([`${rule} ${at}`]);
  expect(findings[0].message).not.toMatch(/undefined(?!:)|NaN/);
  expect(expected?.status).toBe(status);
  expect(nearMiss().findings).toEqual([]);
});

test('the cases reach every rule, and every way of breaking it', () => {
  expect(new Set(cases.map(({ rule }) => rule))).toEqual(
    new Set(rules.filter(({ needs }) => needs !== 'run').map(({ name }) => name)),
  );
  const wording = (message: string) => message.split('. ')[0].replace(/\b(\w*\d\w*|[A-Z_]{3,}|uc|ud)\b/g, '#');
  const reached = new Set(
    cases.flatMap(({ trips }) => trips().findings).map(({ rule, message }) => `${rule} ${wording(message)}`),
  );
  const missed = faults.filter(({ rule, message }) => !reached.has(`${rule.name} ${wording(message(2n, 2n))}`));
  expect(missed.map(({ name }) => name)).toEqual([]);
});

describe('the expected completion', () => {
  const context = { qpn, keys: [localKey], peer: { keys: [peerKey] } };

  test('is written on success only when the WQE is signalled, and always on an error', () => {
    const quiet = send.with({ 'ctrl.ce': 0 });
    expect(validate(send, context).expected).toEqual({ status: 'success', completes: true, dropped: false });
    expect(validate(quiet, context).expected).toEqual({ status: 'success', completes: false, dropped: false });
    expect(validate(quiet.with({ 'data.lkey': 1 }), context).expected).toMatchObject({
      status: 'loc_prot_err',
      completes: true,
    });
  });

  test("is a silent drop on UC for a fault that is the peer's to find", () => {
    const validation = validate(write.with({ 'raddr.rkey': 1 }), { ...context, transport: 'uc' });
    expect(validation).toMatchObject({ ok: false, expected: { status: 'success', dropped: true } });
  });

  test('is unknown when two faults would give different statuses', () => {
    expect(validate(write.with({ 'raddr.rkey': 1, 'data.lkey': 1 }), context).expected.status).toBe('unknown');
  });

  const badLkey = { 'data.lkey': 1 };
  const badRkey = { 'raddr.rkey': 1 };
  const misaligned = { 'raddr.raddr': PEER_BASE + 1n };
  test.each([
    ['ReadInvalidLkey', read, badLkey, 'loc_prot_err'],
    ['ReadInvalidRKeyAndInvalidLKey', read, { ...badLkey, ...badRkey }, 'rem_access_err'],
    ['FetchAddInvalidLKeyAndInvalidRKey', fetchAdd, { ...badLkey, ...badRkey }, 'rem_access_err'],
    ['FetchAddUnalignedInvalidLKey', fetchAdd, { ...badLkey, ...misaligned }, 'rem_inv_req_err'],
    ['FetchAddUnalignedInvalidRKey', fetchAdd, { ...badRkey, ...misaligned }, 'rem_inv_req_err'],
  ])("is that of google/rdma-unit-test's %s", (_, sound, changes, status) => {
    expect(validate(sound.with(changes), context).expected.status).toBe(status);
  });

  test('is the format error when the WQE is also wrong further in', () => {
    expect(validate(write.with({ 'ctrl.qpn': 1, 'data.lkey': 1 }), context).expected.status).toBe('loc_qp_op_err');
  });

  test('is unknown for a sound WQE whose body is not public', () => {
    expect(validate(send.with({ 'ctrl.opcode': 0x2d }))).toMatchObject({
      findings: [],
      expected: { status: 'unknown' },
    });
  });
});

test('what only a run can see is in the same table, and each report belongs to one rule', () => {
  expect(rules.filter(({ needs }) => needs === 'run').map(({ name }) => name)).toEqual(
    expect.arrayContaining(['missing-doorbell', 'receive-ring-overrun', 'cq-overrun', 'not-modelled']),
  );
  expect(new Set(rules.map(({ name }) => name)).size).toBe(rules.length);
  const reports = ruleTable.flatMap((rule) => Object.keys(rule.reports ?? {}));
  expect(new Set(reports).size).toBe(reports.length);
  expect(reportedFinding('record-without-doorbell', { counter: 3 })).toMatchObject({
    rule: 'missing-doorbell',
    severity: 'error',
    message: expect.stringContaining('holds 3,'),
  });
  expect(() => reportedFinding('constructor')).toThrow(/no rule knows/);
});
