// Runs the cases in bench/cases, each in a process of its own, and prints a table. See docs/contributing/benchmarks.md.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { Command } from 'commander';
import { describeMachine, textTable, updateDocs } from './support/report.mjs';

const CASE_TIMEOUT_MS = 30 * 60 * 1000;

const EXAMPLES = `
Examples:
  npm run bench
  npm run bench -- direct poll --json
  npm run bench -- --check --update-docs`;

async function findCases() {
  const folder = new URL('cases/', import.meta.url);
  const found = [];
  for (const name of readdirSync(folder).sort()) {
    const module = new URL(name, folder).href;
    for (const { name, work } of (await import(module)).cases) found.push({ module, name, work });
  }
  return found;
}

/** One case must not shape the compiled code, the heap or the device's mode for the next. */
async function runApart({ module, name }, short) {
  const child = fork(new URL('support/run-case.mjs', import.meta.url), [module, name, short ? 'short' : 'full'], {
    execArgv: ['--expose-gc'],
    stdio: ['ignore', process.stderr, 'inherit', 'ipc'],
    timeout: CASE_TIMEOUT_MS,
  });
  let result;
  child.on('message', (message) => {
    result = message;
  });
  const [status, signal] = await once(child, 'close');
  return status === 0 && result ? result : { name, failure: `ended with ${signal ?? `status ${status}`}` };
}

async function main(prefixes, options, command) {
  const all = await findCases();
  const unknown = prefixes.find((prefix) => !all.some(({ name }) => name.startsWith(prefix)));
  if (unknown) command.error(`no case starts with "${unknown}"; --list names them`, { exitCode: 2 });
  const chosen = all.filter(({ name }) => prefixes.length === 0 || prefixes.some((prefix) => name.startsWith(prefix)));
  if (options.list) return console.log(chosen.map(({ name, work }) => `${name.padEnd(24)}${work}`).join('\n'));

  const results = [];
  for (const entry of chosen) {
    if (process.stderr.isTTY) process.stderr.write(`running ${entry.name}\r`);
    const result = await runApart(entry, options.short);
    if (process.stderr.isTTY) process.stderr.clearLine(0);
    if (options.json) console.log(JSON.stringify(result));
    results.push(result);
  }
  if (!options.json) {
    console.log(`${describeMachine()}\n\n${textTable(results)}`);
    if (options.short) console.log('\nA short run shows that the benchmarks work. Its figures mean nothing.');
  }
  const isBroken = results.some(({ failure }) => failure);
  if (options.updateDocs && !isBroken) updateDocs(results);
  if (isBroken || (options.check && results.some(({ met }) => met === false))) process.exitCode = 1;
}

const program = new Command('npm run bench --')
  .description('Compare wqekit with its peers, in one run.')
  .argument('[names...]', 'run only the cases whose names start with one of these')
  .option('--list', 'name the cases')
  .option('--json', 'print a JSON line for each case')
  .option('--short', 'take a few samples, only to show that every case works')
  .option('--check', 'exit with 1 if a target is missed')
  .option('--update-docs', "rewrite these cases' rows in the docs")
  .addHelpText('after', EXAMPLES)
  .action(main);
program.options.find(({ long }) => long === '--short').conflicts(['check', 'updateDocs']);
await program.parseAsync();
