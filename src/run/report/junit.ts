/** JUnit XML: a test case for each mistake, and one for the run as a whole. */
import { counted } from '../../dump/wording.js';
import { describeFrame } from '../stacks/stack.js';
import { describeMistake, failsRun, type Outcome } from './outcome.js';
import type { Mistake } from './tally.js';

interface TestCase {
  readonly classname: string;
  readonly name: string;
  readonly result?: { readonly tag: 'failure' | 'error'; readonly type: string; readonly message: string };
  readonly text: string;
}

/** XML 1.0 has no way at all to write some characters, so those are replaced. */
function escaped(text: string): string {
  const allowed = text.replace(/[^\t\n -~\xa0-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/gu, '\ufffd');
  return allowed.replace(/[<>&"]/g, (character) => `&#${character.charCodeAt(0)};`);
}

function element(tag: string, attributes: Readonly<Record<string, string | number>>, content: string): string {
  const written = Object.entries(attributes).map(([name, value]) => ` ${name}="${escaped(`${value}`)}"`);
  return `<${tag}${written.join('')}>${content}</${tag}>\n`;
}

function caseOfMistake(mistake: Mistake, at: number, { failOn }: Outcome): TestCase {
  const { rule, severity, message, program } = mistake.finding;
  const [frame] = mistake.stack?.frames ?? [];
  return {
    classname: `wqekit.${program}`,
    // Readers of JUnit merge cases that have one name.
    name: `${rule}${frame ? ` at ${describeFrame(frame)}` : ''} [${at + 1}]`,
    result: failsRun(mistake, failOn) ? { tag: 'failure', type: severity, message } : undefined,
    text: `${describeMistake(mistake)}\nSeen ${counted(mistake.count, 'time')}.`,
  };
}

function caseOfRun({ command, commandStatus, problems, shortfall, wqes, suppressed }: Outcome): TestCase {
  const failed = commandStatus === 0 ? undefined : `the command ended with status ${commandStatus}`;
  const message = [failed, shortfall, ...problems].filter(Boolean).join('; ');
  return {
    classname: 'wqekit',
    name: command.join(' '),
    result: message ? { tag: problems.length > 0 ? 'error' : 'failure', type: 'run', message } : undefined,
    text: `Checked ${counted(wqes, 'WQE')}, and suppressed ${counted(suppressed, 'finding')}.`,
  };
}

function renderCase({ classname, name, result, text }: TestCase): string {
  const { tag, ...attributes } = result ?? { tag: 'system-out' };
  return element('testcase', { classname, name }, `\n${element(tag, attributes, escaped(text))}`);
}

export function junitReport(outcome: Outcome): string {
  const cases = [caseOfRun(outcome), ...outcome.mistakes.map((mistake, at) => caseOfMistake(mistake, at, outcome))];
  const countOf = (tag: string): number => cases.filter(({ result }) => result?.tag === tag).length;
  const totals = { name: 'wqekit', tests: cases.length, failures: countOf('failure'), errors: countOf('error') };
  const suite = element('testsuite', totals, `\n${cases.map(renderCase).join('')}`);
  return `<?xml version="1.0" encoding="UTF-8"?>\n${element('testsuites', totals, `\n${suite}`)}`;
}
