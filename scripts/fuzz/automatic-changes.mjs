// Changes one condition or constant at a time, chosen by a seed, and says whether the fuzzer notices.
// Usage, after `npm run build`: node scripts/fuzz/automatic-changes.mjs [COUNT] [SEED] [NUMBER...]
// With numbers, only those of the changes are tried.
import { isDeepStrictEqual } from 'node:util';
import { Random } from '../../dist/fuzz/cases/random.js';
import { Scratch, sourceOf } from './scratch.mjs';

const CASES = 50_000;

// All that decides a send WQE's fate, on either side.
const FILES = [
  ...['control', 'buffers', 'message', 'peer', 'local', 'route', 'state', 'umr'].map(
    (name) => `assembly/check/${name}.ts`,
  ),
  ...['keys', 'walk/send', 'walk/umr', 'sizes'].map((name) => `assembly/${name}.ts`),
  ...['wqe', 'umr', 'memcpy', 'ethernet'].map((name) => `native/nic/mlx5/${name}.cpp`),
  ...['keys', 'work', 'responder'].map((name) => `native/nic/core/${name}.cpp`),
];

const OPPOSITES = {
  '<': '<=',
  '<=': '<',
  '>': '>=',
  '>=': '>',
  '==': '!=',
  '!=': '==',
  '===': '!==',
  '!==': '===',
  '&&': '||',
  '||': '&&',
};
const OPERATOR_OR_CONSTANT =
  /(?<= )(?:[<>]=?|[=!]==?|&&|\|\|)(?=\s)|(?<=(?:constexpr .*|const [A-Z_]+.*) = )(?:0x[\da-f]+|\d+)\b/g;

function placesIn(file) {
  const source = sourceOf(file);
  return [...source.matchAll(OPERATOR_OR_CONSTANT)].flatMap(({ 0: old, index }) => {
    const lines = source.slice(0, index).split('\n');
    if (/\/\/|\/\*/.test(lines.at(-1))) return [];
    const replacement = OPPOSITES[old] ?? String(Number(old) + 1);
    const after = source.slice(index + old.length);
    const shown = `${lines.at(-1).trimStart()}[${old} -> ${replacement}]${after.split('\n', 1)}`;
    return [{ file, title: `${file}:${lines.length}: ${shown}`, text: source.slice(0, index) + replacement + after }];
  });
}

const [count = 50, seed = 1, ...only] = process.argv.slice(2).map(Number);
const places = FILES.flatMap(placesIn);
const random = new Random(seed);
const changes = Array.from(
  { length: Math.min(count, places.length) },
  () => places.splice(random.below(places.length), 1)[0],
);
const scratch = new Scratch();

/** A change to a warning alters no outcome, but it does alter how often the seed's cases hit each rule. */
async function fateOf({ file, text }, baseline) {
  try {
    await scratch.change(file, text);
  } catch {
    return 'does not compile';
  }
  if (file.startsWith('assembly/') && !scratch.passesSeedCheck()) return 'found by the check of the seeds';
  const { failure, finding, report } = await scratch.fuzz(CASES);
  if (failure) return 'found while setting up';
  if (finding) return `found at case ${finding.caseNumber}`;
  return isDeepStrictEqual(report, baseline) ? 'SURVIVED' : 'SURVIVED, with other counts';
}

try {
  const { report, finding, failure } = await scratch.fuzz(CASES);
  if (finding || failure) throw new Error(`the unchanged build is not clean: ${failure ?? finding.id}`);
  for (const [number, change] of changes.entries()) {
    if (only.length === 0 || only.includes(number))
      console.log(`${number}. ${await fateOf(change, report)}: ${change.title}`);
  }
} finally {
  scratch.remove();
}
