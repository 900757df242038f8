// Shows that the fuzzer can fail: each bug must be found within 100,000 cases, and shrunk to the fewest WQEs.
// Usage, after `npm run build`: node scripts/fuzz/planted-bugs.mjs [START-OF-NAME...]
import { bugs, plant } from './bugs.mjs';
import { Scratch, sourceOf } from './scratch.mjs';

const CASES = 100_000;

function problemWith(bug, { failure, finding }) {
  if (failure) return failure;
  if (!finding) return 'not found';
  if (!finding.reproduced) return 'found, but not reproduced';
  if (bug.kind && finding.kind !== bug.kind) return `found as ${finding.id}, not as a ${bug.kind} finding`;
  return finding.case.steps.length > bug.wqes ? `shrunk only to ${finding.case.steps.length} WQEs` : undefined;
}

const prefixes = process.argv.slice(2);
const chosen = bugs.filter(({ name }) => prefixes.length === 0 || prefixes.some((prefix) => name.startsWith(prefix)));
if (chosen.length === 0) throw new Error(`the bugs are ${bugs.map(({ name }) => name).join(', ')}`);
const scratch = new Scratch();
try {
  for (const bug of chosen) {
    await scratch.change(bug.file, plant(bug, sourceOf(bug.file)));
    const result = await scratch.fuzz(CASES, ...(bug.kind === 'hang' ? ['--hang-timeout', '3'] : []));
    const problem = problemWith(bug, result);
    if (problem) process.exitCode = 1;
    const { caseNumber, kind, expected, observed, case: shrunk } = result.finding ?? {};
    const sizes = shrunk?.steps.map(({ hex }) => hex.length / 2).join(' + ');
    console.log(
      `${bug.name}: ${problem ? `FAILED: ${problem}. ` : ''}case ${caseNumber}, ${sizes} bytes, ${kind}: expected ${expected}, got ${observed}`,
    );
  }
} finally {
  scratch.remove();
}
