// Tests of standard verbs, for any device:
//
//   node test/standard-verbs/suite.mjs [DEVICE] [--port N] [--gid-index N]
//
// Each case returns what it observed. That must equal the case's expectation, unless differences.mjs says how and why
// this kind of device differs. It runs under node:test, which starts quickly enough in an emulated machine.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { isDeepStrictEqual, parseArgs } from 'node:util';
import { openDevice, VerbsError } from 'wqekit';
import { differences } from './differences.mjs';
import { faults } from './faults.mjs';
import { objects } from './objects.mjs';
import { transfers } from './transfers.mjs';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { port: { type: 'string', default: '1' }, 'gid-index': { type: 'string' } },
});
const [deviceName = 'mlx5_soft0'] = positionals;
const where = { port: Number(values.port), gidIndex: values['gid-index'] && Number(values['gid-index']) };

const cases = [...transfers, ...objects, ...faults];
const kind = Object.keys(differences).find((prefix) => deviceName.startsWith(prefix));
const known = differences[kind] ?? {};

async function observe(run) {
  const device = openDevice(deviceName);
  try {
    return await run({ device, where, loopback: (options) => device.loopback({ ...where, ...options }) });
  } catch (error) {
    if (error instanceof VerbsError && error.code === 'EOPNOTSUPP') return 'not supported';
    throw error;
  } finally {
    device.close();
  }
}

for (const { name, expected, run } of cases) {
  test(name, async (context) => {
    const difference = known[name];
    const observed = await observe(run);
    const isMended = difference?.mendedLater && isDeepStrictEqual(observed, expected);
    if (!difference || isMended) return assert.deepEqual(observed, expected);
    context.diagnostic(`differs on ${kind}: ${difference.reason}`);
    assert.deepEqual(observed, difference.observed);
  });
}

test('every listed difference names a case, differs from it and has a reason', () => {
  for (const [name, { observed, reason }] of Object.values(differences).flatMap(Object.entries)) {
    const listed = cases.find((candidate) => candidate.name === name);
    assert.ok(listed && reason, name);
    assert.notDeepEqual(observed, listed.expected, name);
  }
});
