import { InvalidArgumentError } from 'commander';
import picocolors from 'picocolors';

type Colors = ReturnType<typeof picocolors.createColors>;

export function wantsColor(stream: NodeJS.WriteStream): boolean {
  const { NO_COLOR, FORCE_COLOR, TERM } = process.env;
  if (NO_COLOR) return false;
  if (FORCE_COLOR) return FORCE_COLOR !== '0';
  return stream.isTTY === true && TERM !== 'dumb';
}

/** Colours for standard output: none unless it is a terminal. */
export const colors: Colors = picocolors.createColors(wantsColor(process.stdout));

export function printLine(text = ''): void {
  process.stdout.write(`${text}\n`);
}

export function printJson(value: unknown): void {
  printLine(JSON.stringify(value));
}

/** A remark on standard error. It may quote the user's text, so control characters are spelled out. */
export function printNote(text: string): void {
  const spelled = text.replace(/[^\P{Cc}\n\t]/gu, (control) => {
    return `\\x${control.charCodeAt(0).toString(16).padStart(2, '0')}`;
  });
  process.stderr.write(`wqekit: ${spelled}\n`);
}

/** A commander parser for a whole number, in decimal or with 0x, from `min` to `max`. */
export function integerOption(min: number, max: number): (text: string) => number {
  return (text) => {
    const value = /^(\d+|0x[\da-f]+)$/i.test(text) ? Number(text) : Number.NaN;
    if (value >= min && value <= max) return value;
    throw new InvalidArgumentError(`It must be a whole number from ${min} to ${max}.`);
  };
}
