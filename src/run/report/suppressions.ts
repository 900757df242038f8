/** The file of `--suppress`. docs/guide/ci.md describes it. */
import { InputError } from '../../base/errors.js';
import { rules } from '../../wqe/rules.js';
import type { RunFinding } from '../findings.js';
import type { Stack } from '../stacks/stack.js';

const VERSION = 1;
export const MAX_SUPPRESSIONS_LENGTH = 1 << 20;
const WORD = /(?:[^\s"]|"[^"]*")+|"/g;
const FORM = 'Each line is RULE [program=PATTERN] [function=PATTERN], and a comment starts with #';

/** Its members are patterns, in which `*` stands for any text. */
export interface Suppression {
  readonly rule: string;
  readonly program?: string;
  readonly function?: string;
}

function matches(pattern: string, text: string): boolean {
  const [first = '', ...parts] = pattern.split('*');
  const last = parts.pop();
  if (last === undefined) return text === pattern;
  let end = first.length;
  for (const part of parts) {
    const found = text.indexOf(part, end);
    if (found < 0) return false;
    end = found + part.length;
  }
  return text.startsWith(first) && text.slice(end).endsWith(last);
}

function parseLine(words: readonly string[], refuse: (reason: string) => never): Suppression {
  const [first = '', ...conditions] = words;
  const rule = first.toLowerCase();
  if (!rules.some(({ name }) => matches(rule, name))) refuse(`there is no rule ${JSON.stringify(first)}. ${FORM}`);
  const patterns = new Map<string, string>();
  for (const condition of conditions) {
    const [, key, pattern] = /^(program|function)=(.+)$/i.exec(condition) ?? [];
    if (!key || !pattern) refuse(`cannot read ${JSON.stringify(condition)}. ${FORM}`);
    if (patterns.has(key.toLowerCase())) refuse(`${key} is given twice. Use a line for each`);
    patterns.set(key.toLowerCase(), pattern.replaceAll('"', ''));
  }
  return { rule, ...Object.fromEntries(patterns) };
}

export function parseSuppressions(text: string, file: string): Suppression[] {
  return text.split('\n').flatMap((line, at) => {
    const refuse = (reason: string): never => {
      throw new InputError(`${file}, line ${at + 1}: ${reason}`);
    };
    const all = line.match(WORD) ?? [];
    const comment = all.findIndex((word) => word.startsWith('#'));
    const words = comment < 0 ? all : all.slice(0, comment);
    if (words.length === 0) return [];
    if (words[0]?.toLowerCase() !== 'version') return parseLine(words, refuse);
    const version = words.slice(1).join(' ');
    return version === `${VERSION}`
      ? []
      : refuse(`this wqekit reads version ${VERSION}, not ${JSON.stringify(version)}`);
  });
}

/** A C++ function matches with or without its parameters. */
function isInStack(pattern: string, stack: Stack | undefined): boolean {
  const names = stack?.frames.flatMap((frame) => frame.function ?? []) ?? [];
  return names.some((name) => matches(pattern, name) || matches(pattern, name.replace(/\([^()]*\)[^()]*$/, '')));
}

export function suppresses(suppression: Suppression, finding: RunFinding, stack: Stack | undefined): boolean {
  return (
    matches(suppression.rule, finding.rule) &&
    matches(suppression.program ?? '*', finding.program) &&
    (suppression.function === undefined || isInStack(suppression.function, stack))
  );
}
