// A validator that wrongly doubts a sound WQE causes no disagreement: the case just stops being modelled. So the
// fuzzer's valid WQEs are checked to draw no finding but those that they are built to have. Prints any that does.

import { ruleTable } from '../../dist/format/rules/index.js';
import { Random } from '../../dist/fuzz/cases/random.js';
import { SeedPool } from '../../dist/fuzz/cases/seed-pool.js';
import { pairs } from '../../dist/fuzz/cases/seeds.js';
import { Predictor } from '../../dist/fuzz/model/predictor.js';

const DRAWS = 5000;
const profile = { simulated: true, linkLayer: 'ib', mtu: 4096, maxMemcpyBytes: 2 ** 30 };
// Some lists are too long for their key on purpose, and a changed key, a copy or a read is used in ways that may fail.
const INTENDED =
  /^(umr-exceeds-key|missing-(umr|memcpy|read)-fence|write-passes-read|bad-[lr]key|remote-access-denied)$/;

const pool = new SeedPool(1);
const predictor = new Predictor(profile);
const random = new Random(1);
const problems = new Set();
for (let draw = 0; draw < DRAWS; draw++) {
  const { transport, steps } = pool.take(draw % pairs.length, random);
  const prediction = predictor.predict({ transport, steps, receive: 'whole', peer: 'ready', blocksToRingEnd: 0 });
  const { opcode } = pairs[draw % pairs.length];
  for (const [position, { rules, status }] of prediction.steps.entries()) {
    const names = rules.map((rule) => ruleTable[rule].name);
    const unintended = names.filter((name) => !INTENDED.test(name) || (position === 0 && name !== 'umr-exceeds-key'));
    for (const name of unintended) problems.add(`${opcode} on ${transport}: ${name}`);
    if (status === 'unknown' && names.length === 0) problems.add(`${opcode} on ${transport}: not predicted`);
  }
}
for (const problem of problems) console.log(problem);
process.exitCode = problems.size === 0 ? 0 : 1;
