import { InputError } from '../base/errors.js';
import type { ValidationContext } from '../format/context.js';
import { blaming } from '../input/json.js';
import { QueueContext } from '../sandbox/queue-context.js';
import { parseContext } from '../wqe/json/context.js';
import { inputName } from './input.js';
import { readJsonObjects } from './json-objects.js';

export async function readContextFile(file: string): Promise<ValidationContext> {
  let context: ValidationContext | undefined;
  for await (const { value, place } of readJsonObjects(file)) {
    if (context !== undefined) throw new InputError(`${place}: a context file holds one object, and this is a second`);
    context = blaming(place, () => parseContext(value));
    // Loading it now reports a value that is out of range against this file, and not against the first WQE.
    blaming(place, () => new QueueContext(context).release());
  }
  if (context === undefined) throw new InputError(`${inputName(file)} is empty, and a context was expected`);
  return context;
}
