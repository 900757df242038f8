import { expect, test } from 'vitest';
import { ValidationError, wqe } from '../../src/index.js';
import { Heap } from '../../src/sandbox/heap.js';
import { runProgram } from '../support/process.js';

test.each([100, 101, 102, 103])(
  'with %i descriptors, opening devices ends in an error that names the limit',
  async (limit) => {
    const script = `
    import { openDevice } from 'wqekit';
    const kept = [];
    try { for (;;) kept.push(openDevice()); } catch (error) { console.log(error.message); }`;
    const command = [
      'bash',
      '-c',
      `ulimit -n ${limit} && exec "$@"`,
      'bash',
      process.execPath,
      '--input-type=module',
      '-e',
      script,
    ];
    expect(await runProgram(command)).toMatchObject({
      status: 0,
      stdout: expect.stringMatching(/too many open files/i),
    });
  },
);

test("placing a direct queue's ring does not search the holes that earlier rings have left", () => {
  const RINGS = 2000;
  const heap = new Heap(64, 2 ** 30);
  // The heap reads the alignment for each free range that it considers.
  let reads = 0;
  const page = {
    valueOf() {
      reads++;
      return 4096;
    },
  };
  for (let ring = 0; ring < RINGS; ring++) expect(heap.take(512, page as never)).toBe(4096 * (ring + 1));
  expect(reads).toBeLessThan(30 * RINGS);
});

test('a huge sparse list is refused by its length, as copying it would end the process', () => {
  const huge = new Array(2 ** 32 - 1);
  expect(() => new ValidationError(huge)).toThrow('findings can have at most 65535 items');
  expect(() => wqe.send({ qpn: 1, data: huge })).toThrow('data can have at most 65535 items');
});
