import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { readContextFile } from '../../src/cli/context-file.js';
import { readJsonObjects } from '../../src/cli/json-objects.js';
import { validate, wqe } from '../../src/wqe/index.js';
import { parseContext } from '../../src/wqe/json/context.js';
import { buildDescription } from '../../src/wqe/json/description.js';
import { bytesOf } from '../../src/wqe/validate.js';
import { scratchFolder } from '../support/process.js';
import { buffer, qpn, remote, result, send, write } from './rules/case.js';

const CONTEXT = 'test/wqe/fixtures/context-v1.json';

function saved(contents: string | Uint8Array): string {
  const file = join(scratchFolder(), 'input.json');
  writeFileSync(file, contents);
  return file;
}

async function objectsIn(text: string) {
  const found = [];
  for await (const { value, place } of readJsonObjects(saved(text)))
    found.push([value, Number(place.split(' ').at(-1))]);
  return found;
}

describe('a description', () => {
  // Those that libmlx5 builds are covered by its vectors.
  test.each([
    ['maskedCompareSwap', { remote, result, size: 8, swap: 1, compare: 2, swapMask: 3, compareMask: 4 }],
    ['maskedFetchAdd', { remote, result, size: 8, add: 1, fieldBoundary: 2 }],
    ['multiPacket', { packets: [buffer, { inline: Uint8Array.of(1) }], checksum: ['l3'], metadata: 3 }],
    [
      'send',
      {
        route: { transport: 'eth', vlan: 1, parser: { outerL3: 7, flags: ['innerUdp'] } },
        fence: 'small',
        completion: 'always',
      },
    ],
    ['dump', { buffer }],
    ['waitCq', { cqn: 1, count: 2 }],
    [
      'waitValue',
      {
        condition: 'cyclicBigger',
        value: 1,
        mask: 2,
        invert: true,
        failIfUnmet: true,
        memory: { address: 8, lkey: 1 },
      },
    ],
    ['enable', { queue: 'receive', targetQpn: 1, count: 2 }],
    ['setPsv', { psv: 1, transientSignature: 2 }],
    ['tagMatching', { operation: 'append', entry: 1, softwareCount: 2, listCompletion: true, tag: 3, mask: 4, buffer }],
    ['nop', { ds: 2, signature: true }],
    ['opaque', { opcode: 0x2c, opmod: 1, imm: 2, body: Uint8Array.of(3) }],
  ] as const)('of %s gives what the builder gives', (op, options) => {
    const asJson = (_: string, value: unknown) => {
      if (value instanceof Uint8Array) return Buffer.from(value).toString('hex');
      return typeof value === 'bigint' ? `0x${value.toString(16)}` : value;
    };
    const description = JSON.parse(JSON.stringify({ op, qpn, ...options }, asJson));
    expect(bytesOf(buildDescription(description))).toEqual(wqe[op]({ qpn, ...options } as never).bytes);
  });

  test('takes names in any case, and can spoil its own fields', () => {
    const built = buildDescription({
      op: 'SEND',
      qpn: '420',
      route: { transport: 'UC' },
      fence: 'FENCE_AND_SMALL',
      with: { 'ctrl.ds': 0 },
    });
    expect(built).toMatchObject({ transport: 'uc', hex: '0000000a0001a4000000008000000000' });
  });

  test.each([
    [{ op: 'snd' }, /^op must be one of send, write/],
    [{ qpn: undefined }, /^qpn is missing/],
    [{ signalled: true }, /^signalled is not known here; the keys are .*signaled/],
    [{ signaled: 'yes' }, /^signaled must be true or false/],
    [
      {
        data: [
          { address: 1, length: 1, lkey: 1 },
          { address: 1, length: 1, lkey: '0x100000000' },
        ],
      },
      /^data\[1\].lkey must be a whole number from 0 to 0xffffffff/,
    ],
    [{ data: [{ address: 2 ** 63, length: 1, lkey: 1 }] }, /^data\[0\].address is above 2\^53 .* "0x..." string/],
    [{ data: [null] }, /^data\[0\] must be an object/],
    [{ inline: 'xyz' }, /^inline holds "x", which is not a hex digit/],
    [{ route: { transport: 'dc', dctn: 1 } }, /^route.transport must be one of rc, uc/],
    [{ route: { transport: 'ud', remoteQpn: 1, qkey: 1, av: {} } }, /^route.av.dlid is missing/],
    [{ version: 2 }, /^version is 2, and this wqekit reads only version 1/],
  ])('with %j is refused by field and reason', (changes, message) => {
    expect(() => buildDescription({ op: 'send', qpn, ...changes })).toThrow(message);
  });
});

describe('a context file', () => {
  test('saved as version 1 still reads, and is applied', async () => {
    const context = await readContextFile(CONTEXT);
    expect([send, write].map((each) => validate(each, context).findings)).toEqual([[], []]);
    expect(validate(send.with({ 'data.byte_count': 65 }), context).expected.status).toBe('rem_inv_req_err');
  });

  test('reads the same with a BOM, CRLF, a title, or in UTF-16', async () => {
    const text = readFileSync(CONTEXT, 'utf8');
    const clean = await readContextFile(CONTEXT);
    for (const variant of [
      `\ufeff${text.replaceAll('\n', '\r\n')}`,
      `# my queue\n\n${text}`,
      Buffer.from(`\ufeff${text}`, 'utf16le'),
    ]) {
      expect(await readContextFile(saved(variant))).toEqual(clean);
    }
  });

  test('that is wrong is refused by field and reason', async () => {
    expect(() => parseContext({ keys: [{ key: 1, access: ['write'] }] })).toThrow(
      /^keys\[0\].access\[0\] must be one of localWrite/,
    );
    expect(() => parseContext({ device: 'connectx-3' })).toThrow(/^device must be one of connectx-4/);
    await expect(readContextFile(saved(''))).rejects.toThrow(/is empty/);
    await expect(readContextFile(saved('{}\n{}'))).rejects.toThrow(/line 2: .* a second/);
  });
});

describe('JSON objects', () => {
  test('are found one to a line, indented, or in a list', async () => {
    expect(await objectsIn('{"a":"}"}\n\n// note\n{"b":{\n}} {"c":"\\"{"}')).toEqual([
      [{ a: '}' }, 1],
      [{ b: {} }, 4],
      [{ c: '"{' }, 5],
    ]);
    expect(await objectsIn('[\n  {\n    "a": [1]\n\n  },\n  {"b": 2}\n]\n')).toEqual([
      [{ a: [1] }, 2],
      [{ b: 2 }, 6],
    ]);
  });

  test.each([
    ['{}\n{\n"qpn": 0x1a4\n}', /line 3: this is not valid JSON: .*needs quotes/],
    ['{}\n{"a": 1\n', /line 2: this object is never closed/],
    ['{}\n0000000a\n', /line 2: a JSON object was expected/],
    ['0000000a\n', /line 1: a JSON object was expected/],
  ])('in %j are refused with the line', async (text, message) => {
    await expect(objectsIn(text)).rejects.toThrow(message);
  });
});

test('a context file can say that a peer may not invalidate a key', () => {
  const invalidating = wqe.send({ qpn: 1, invalidateRkey: 0x1200 });
  const rulesWith = (remoteInvalidate: boolean) =>
    validate(invalidating, parseContext({ peer: { keys: [{ key: '0x1200', remoteInvalidate }] } })).findings.map(
      ({ rule }) => rule,
    );
  expect([rulesWith(false), rulesWith(true)]).toEqual([['bad-invalidate-key'], []]);
});
