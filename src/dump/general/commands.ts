/** Finds a failed firmware command in any program's line, by the syndrome that they all print. */
import { find, hexValue, numberOf, type Reading } from '../format.js';
import { placesIn } from './details.js';
import { isProse } from './prose.js';
import { errnoIn } from './verbs.js';

export const COMMAND_STEMS: readonly string[] = [' syndrome'];

/** A CQE's syndromes have one byte, and the firmware's have more. */
const SYNDROME = /(?<![a-z_])syndrome[\s:=(]{1,4}(?:0x([\da-f]{3,8})|(?=[a-f]*\d)([\da-f]{5,6}))\b/i;
const ACTION = 'create|destroy|modify|query|alloc|dealloc';
const OBJECT = 'qp|cq|sq|rq|rmp|mkey|dct|srq|tis|tir|rqt|pd|uar';
const NAME = new RegExp(String.raw`\b(?:${ACTION.toUpperCase()}|ACCESS|SET)_[A-Z_]+\b|\b[A-Z]*2[A-Z]+_QP\b`);
const DESCRIBED = new RegExp(String.raw`\b(?:${ACTION})[\s_](?:${OBJECT})\b`, 'i');
const OF_THE_FIRMWARE = /devx|mlx5|firmware|\bfw\b/i;

export function readCommand(text: string): Reading | undefined {
  const match = SYNDROME.exec(text);
  if (!match || !/fail|error/i.test(text) || isProse(text, match, true)) return undefined;
  const name = (NAME.exec(text) ?? DESCRIBED.exec(text))?.[0].toUpperCase().replace(' ', '_');
  if (!name && !OF_THE_FIRMWARE.test(text)) return undefined;
  const status = numberOf(find(/(?<!zero\s)\bstatus[\s:=(]{1,3}(0x[\da-f]{1,2}|\d{1,2})\b/i, text));
  const errno = errnoIn(text.replace(/status/gi, ''));
  const syndrome = hexValue(match[1] ?? match[2]);
  return {
    notice: { kind: 'command', command: name ?? 'firmware command', status, syndrome, errno },
    origin: placesIn(text),
  };
}
