/** Reads the failures of programs that have no format here, by the words that rdma-core and the kernel give them all. */
import type { Reading } from '../format.js';
import { COMMAND_STEMS, readCommand } from './commands.js';
import { EVENT_STEMS, readEvent } from './events.js';
import { readStatus, STATUS_STEMS } from './statuses.js';
import { readVerb, VERB_STEMS } from './verbs.js';

export const GENERAL_STEMS: readonly string[] = [...STATUS_STEMS, ...EVENT_STEMS, ...COMMAND_STEMS, ...VERB_STEMS];

export function readAnyProgram(text: string): Reading | undefined {
  // Events go first, because "device fatal error" holds the words of a status.
  return readEvent(text) ?? readStatus(text) ?? readCommand(text) ?? readVerb(text);
}
