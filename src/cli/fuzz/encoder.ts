// `wqekit fuzz encoder` and `wqekit fuzz header`, and what `replay` and `show` do with an encoder's finding.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Command } from 'commander';
import { InputError } from '../../base/errors.js';
import { MAX_CASES } from '../../fuzz/campaign/options.js';
import {
  DEFAULT_CASES,
  type EncoderFuzzOptions,
  type EncoderReport,
  fuzzEncoder,
} from '../../fuzz/encoder/campaign.js';
import { encoderCases, runnableCases } from '../../fuzz/encoder/cases.js';
import {
  caseOfFinding,
  type EncoderFinding,
  explainEncoderFinding,
  replayEncoderFinding,
} from '../../fuzz/encoder/finding.js';
import { C_TABLE_END, C_TABLE_START, cTableRow, vectorOf } from '../../fuzz/encoder/vectors.js';
import { printable } from '../../fuzz/findings/schemas.js';
import { packageRoot } from '../../setup/paths.js';
import { ensureNative } from '../native.js';
import { colors, integerOption, printJson, printLine, printNote } from '../output.js';
import { progressBar } from '../progress.js';
import { blamingOptions, DEFAULT_FOLDER, duration, interruptible, withRequestOptions } from './options.js';

interface Options extends EncoderFuzzOptions {
  readonly time?: number;
  readonly json?: boolean;
}

const HELP = `
The program is started once. It reads one request on each line, as the JSON that
\`wqekit encode\` reads, and answers each with one line, which it must flush: the WQE
in hex, or "skip". \`wqekit fuzz header\` prints a C header that does all that.

Examples:
  $ wqekit fuzz encoder -- ./my-encoder
  $ wqekit fuzz encoder --op write,read --transport rc --max-buffers 1 --inline none -- ./my-encoder
  $ wqekit fuzz encoder --run --cases 20000 -- python3 encoder.py`;

const REPLAY_WORDS = {
  reproduced: 'It happened again.',
  changed: 'It went wrong in another way.',
  agreed: 'It no longer happens: the encoder gave a right answer.',
  skipped: 'The encoder now skips this request.',
};

const number = (value: number): string => value.toLocaleString('en-US');

function printSummary({ cases, agreed, skipped, failed, avoided, executed, findings, seed, ok }: EncoderReport): void {
  const counts = `${number(agreed)} agreed, ${number(skipped)} skipped, ${number(failed)} failed`;
  const paint = ok ? colors.green : colors.red;
  printLine(
    paint(`${number(cases)} cases of seed ${seed}: ${counts}; ${findings} finding${findings === 1 ? '' : 's'}`),
  );
  if (executed > 0)
    printLine(`${number(executed)} of the agreed also ran on the software NIC (simulated), and moved the right bytes.`);
  if (agreed > 0 && skipped > cases / 2)
    printLine('Most were skipped. --op, --transport and the limits in --help spend the cases on what it supports.');
  if (avoided > 0)
    printLine(`${number(avoided)} were not sent, since they resemble many at which the encoder had to be restarted.`);
}

async function fuzzProgram(program: string[], { time, json, ...options }: Options): Promise<void> {
  blamingOptions(() => [encoderCases(options), options.run && runnableCases(options)]);
  if (options.run) await ensureNative();
  const progress = progressBar('fuzzing');
  const { report } = await fuzzEncoder(program, {
    ...options,
    seconds: time,
    signal: interruptible(),
    onProgress: ({ cases, findings }) =>
      progress.update(cases, options.cases ?? Math.max(cases, DEFAULT_CASES), `${findings} findings`),
    onFinding(finding, path) {
      progress.clear();
      if (json) return printJson({ ...finding, path });
      const [headline = '', ...rest] = explainEncoderFinding(finding).split('\n');
      printLine([colors.red(headline), ...rest, '', `Saved as ${path}`, ''].join('\n'));
    },
  }).finally(progress.clear);
  if (json) printJson(report);
  else printSummary(report);
  if (report.ok) return;
  if (report.findings === 0) printNote('nothing was tested: the encoder skipped every case, or there was none');
  process.exitCode = 1;
}

export async function replayEncoder(
  finding: EncoderFinding,
  program: readonly string[],
  { json, hangTimeout }: Pick<Options, 'json' | 'hangTimeout'>,
): Promise<void> {
  // A finding may come from anybody, so it never says what to run.
  if (!program[0]) throw new InputError('name the encoder too: wqekit fuzz replay FINDING -- COMMAND');
  if (finding.kind === 'execution') await ensureNative();
  const { outcome, fault } = await replayEncoderFinding(finding, program, { hangTimeout });
  if (fault) process.exitCode = 1;
  if (json) return printJson({ id: finding.id, outcome, ...fault });
  printLine(`${explainEncoderFinding(finding)}\n\n${colors.bold(REPLAY_WORDS[outcome])}`);
  if (fault && outcome === 'changed') printLine(`Now: ${printable(fault.message)}`);
}

export function showEncoderFinding(finding: EncoderFinding, form: 'text' | 'c' | 'vitest'): void {
  const shrunk = caseOfFinding(finding);
  if (form === 'text') printLine(explainEncoderFinding(finding));
  else if (form === 'c' && shrunk) printLine([C_TABLE_START, cTableRow(vectorOf(shrunk)), C_TABLE_END].join('\n'));
  else throw new InputError(`${finding.id} cannot be shown as ${form}`);
}

export function registerEncoderCommands(fuzz: Command): void {
  withRequestOptions(fuzz.command('encoder'))
    .description("feed requests to a program's own WQE encoder, and judge its bytes")
    .argument('<command...>', 'after --, the program and its arguments')
    .option('--cases <number>', `how many (default: ${DEFAULT_CASES})`, integerOption(0, MAX_CASES))
    .option('--time <time>', 'stop after this long, such as 90s, 10m or 2h', duration)
    .option('--max-findings <number>', 'stop at this many findings', integerOption(1, MAX_CASES))
    .option('--exact', "require wqekit's own bytes, and not only the same meaning")
    .option('--run', 'also run the bytes on the software NIC, and check what moved')
    .option('--hang-timeout <time>', 'how long the program may give no answer (default: 5s)', duration)
    .option('--out <folder>', 'save findings here', DEFAULT_FOLDER)
    .option('--json', 'print JSON Lines')
    .addHelpText('after', HELP)
    .action(fuzzProgram);
  fuzz
    .command('header')
    .description('print the C header that makes a program for `fuzz encoder` out of one function')
    .addHelpText('after', '\nExample:\n  $ wqekit fuzz header > wqekit_encoder.h')
    .action(() => printLine(readFileSync(join(packageRoot, 'include/wqekit_encoder.h'), 'utf8').trimEnd()));
}
