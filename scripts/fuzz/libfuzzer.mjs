// Runs libFuzzer on the software NIC's parsing of WQEs, of verbs commands and of firmware commands.
// Usage: node scripts/fuzz/libfuzzer.mjs [wqe|command|firmware|all] [SECONDS]
// Inputs gather in build/libfuzzer, and one that crashes is left there. Once fixed, it goes in test/fuzz/libfuzzer/fixtures.
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fuzzTransports } from '../../dist/fuzz/cases/case.js';
import { CaseGenerator } from '../../dist/fuzz/cases/generator.js';
import { Random } from '../../dist/fuzz/cases/random.js';
import { buildFolder, buildTargets, harnessFolder, targets } from './libfuzzer-build.mjs';

const SEED_CASES = 400;
const BLOCK_BYTES = 64;
const HEADER_BYTES = 16;

/** The structured fuzzer's cases, in the form that wqe.cpp reads. The command target records its own seeds. */
function writeWqeSeeds(folder) {
  const generator = new CaseGenerator(1, fuzzTransports);
  for (let number = 0; number < SEED_CASES; number++) {
    const { transport, steps } = generator.draw(new Random(1, number));
    const header = Buffer.alloc(HEADER_BYTES);
    header[0] = fuzzTransports.indexOf(transport);
    const blocks = steps.map(({ bytes }) =>
      Buffer.concat([bytes], Math.ceil(bytes.length / BLOCK_BYTES) * BLOCK_BYTES),
    );
    writeFileSync(join(folder, `seed-${number}`), Buffer.concat([header, ...blocks]));
  }
}

function run(program, args, env) {
  const { status } = spawnSync(program, args, { stdio: 'inherit', env: { ...process.env, ...env } });
  if (status !== 0) process.exit(1);
}

const [chosen = 'all', seconds = '600'] = process.argv.slice(2);
if ((chosen !== 'all' && !targets.includes(chosen)) || !/^[1-9]\d*$/.test(seconds)) {
  console.error('usage: node scripts/fuzz/libfuzzer.mjs [wqe|command|firmware|all] [SECONDS]');
  process.exit(2);
}
const programs = await buildTargets();
for (const target of chosen === 'all' ? targets : [chosen]) {
  const corpus = join(buildFolder, `${target}-corpus`);
  mkdirSync(corpus, { recursive: true });
  if (target === 'wqe') writeWqeSeeds(corpus);
  const limits = ['-timeout=60', '-rss_limit_mb=2048', `-artifact_prefix=${join(buildFolder, `${target}-`)}`];
  const fixed = join(harnessFolder, 'fixtures', target);
  if (existsSync(fixed)) run(programs[target], [...limits, ...readdirSync(fixed).map((name) => join(fixed, name))]);
  const options = [...limits, '-max_len=4096', `-max_total_time=${seconds}`, '-print_final_stats=1'];
  // The NIC names each command that it does not model on standard error.
  if (target === 'firmware') options.push('-close_fd_mask=2', '-len_control=0');
  run(programs[target], [...options, corpus], { WQEKIT_FUZZ_SEEDS: corpus });
}
