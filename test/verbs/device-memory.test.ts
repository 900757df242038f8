import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { MemoryRange, OrdinaryRequest } from '../../src/index.js';
import { completions, hex, PATHS, payload, perform, steppedPair, testDevice } from './support.js';

const SEEDED = { seed: 5, numRuns: 60 };

/** A size in whole words, and a part of it in whole words. */
const alignedPart = fc
  .integer({ min: 1, max: 2048 })
  .chain((words) =>
    fc
      .nat(words - 1)
      .chain((start) =>
        fc
          .integer({ min: 1, max: words - start })
          .map((count) => ({ size: 4 * words, offset: 4 * start, length: 4 * count })),
      ),
  );

test('copies of random sizes and offsets change only their own bytes', () => {
  const device = testDevice();
  const property = fc.property(alignedPart, ({ size, offset, length }) => {
    using dm = device.allocDm(size);
    const model = payload(size, 1);
    dm.write(0, model);
    dm.write(offset, payload(length, 2));
    model.set(payload(length, 2), offset);
    expect(hex(dm.read())).toBe(hex(model));
    expect(hex(dm.read(offset, length))).toBe(hex(payload(length, 2)));
  });
  fc.assert(property, SEEDED);
});

test.each([
  [2, 4, 'offset 2 is not a multiple of 4'],
  [4, 6, 'length 6 is not a multiple of 4'],
  [68, 4, 'offset 68 is out of range: the device memory has 64 bytes'],
  [60, 8, 'length 8 at offset 60 is out of range: the device memory has 64 bytes'],
  [-4, 4, 'offset must be a whole number'],
])('a copy at offset %i of %i bytes says what is wrong', (offset, length, message) => {
  const dm = testDevice().allocDm(64);
  expect(() => dm.write(offset, new Uint8Array(length))).toThrow(message);
  expect(() => dm.read(offset, length)).toThrow(message);
});

test('registering more than was allocated fails', () => {
  const device = testDevice();
  const [pd, dm] = [device.allocPd(), device.allocDm(100)];
  expect(() => pd.registerDm(dm, { length: 101 })).toThrow(/length 101 at offset 0 is out of range/);
  expect(() => pd.registerDm(dm, { offset: 50, length: 51 })).toThrow(/out of range/);
  expect(pd.registerDm(dm, { offset: 50 })).toMatchObject({ address: 0n, length: 50 });
});

test('running out is a clear error, and freeing gives the space back', () => {
  const device = testDevice();
  const { maxDmSize } = device.query();
  expect(() => device.allocDm(maxDmSize + 1)).toThrow(`more than the ${maxDmSize}`);
  const halves = [device.allocDm(maxDmSize / 2), device.allocDm(maxDmSize / 2)];
  const outOfMemory = {
    verb: 'ibv_alloc_dm',
    code: 'ENOMEM',
    message: expect.stringContaining('out of device memory'),
  };
  expect(() => device.allocDm(4)).toThrow(expect.objectContaining(outOfMemory));

  const region = device.allocPd().registerDm(halves[0]);
  for (const half of halves) half.close();
  expect(region.closed).toBe(true);
  expect(device.allocDm(maxDmSize).length).toBe(maxDmSize);
});

const cases = PATHS.flatMap((path) =>
  (['send', 'write', 'read'] as const).flatMap((op) => ['source', 'target'].map((role) => ({ path, op, role }))),
);

test.each(cases)('any part of it is the $role of a $path $op', ({ path, op, role }) => {
  const { device, client, server } = steppedPair({ bufferSize: 8192 });
  const [from, to] = op === 'read' ? [server, client] : [client, server];
  const move = (source: MemoryRange, target: MemoryRange) => {
    if (op === 'send') server.postRecv([target]);
    const [local, remote] = op === 'read' ? [target, source] : [source, target];
    expect(perform(client, path, { op, data: [local], remote } as OrdinaryRequest)).toEqual(['success']);
    completions(server.cq);
  };

  const property = fc.property(alignedPart, fc.nat(3), ({ size, offset, length: regionLength }, skip) => {
    using dm = device.allocDm(size);
    const model = payload(size, 3);
    dm.write(0, model);
    // Requests, unlike copies, may start and end at any byte.
    const length = regionLength - skip;
    const part = (role === 'source' ? from : to).pd.registerDm(dm, { offset, length: regionLength }).range(skip);
    if (role === 'source') {
      to.mr.bytes.fill(0);
      move(part, to.mr.range(0, length));
      expect(hex(to.mr.bytes.subarray(0, length))).toBe(hex(model.subarray(offset + skip, offset + regionLength)));
    } else {
      from.mr.bytes.set(payload(length, 4));
      move(from.mr.range(0, length), part);
      model.set(payload(length, 4), offset + skip);
    }
    expect(hex(dm.read())).toBe(hex(model));
  });
  fc.assert(property, { ...SEEDED, numRuns: 15 });
});

test("a write past a region's end is refused although the memory goes on", () => {
  const { device, client, server } = steppedPair();
  const region = server.pd.registerDm(device.allocDm(128), { offset: 32, length: 32 });
  const write = { op: 'write', data: [client.mr.range(0, 33)], remote: region } as const;
  expect(() => perform(client, 'raw', write)).toThrow(/remote-out-of-bounds/);
  expect(perform(client, 'regular', write)).toEqual(['rem_access_err']);
});
