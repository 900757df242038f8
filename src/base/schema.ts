/** Pieces of the schemas for users' JSON files, which have neither bigints nor byte arrays. */
import * as v from 'valibot';
import { fromHex } from './hex.js';
import { fitting, notOneOf, parseNumeric } from './values.js';

const FORMAT_VERSION = 1;
/** Stands in for a value's name in a message, until its path is known. */
const NAME = '\0';

function converted<Output>(convert: (value: unknown) => Output): v.GenericSchema<unknown, Output> {
  return v.pipe(
    v.unknown(),
    v.rawTransform(({ dataset, addIssue, NEVER }) => {
      try {
        return convert(dataset.value);
      } catch (error) {
        addIssue({ message: (error as Error).message });
        return NEVER;
      }
    }),
  );
}

export const u32 = converted((value) => Number(fitting(NAME, parseNumeric(value), 32)));
export const u64 = converted((value) => fitting(NAME, parseNumeric(value), 64));
export const bytes = converted((value) => fromHex(value, NAME));
export const flag = v.boolean(`${NAME} must be true or false`);
export const text = v.string(`${NAME} must be a string`);

export const version = v.optional(
  converted((value) => {
    if (value === FORMAT_VERSION || value === String(FORMAT_VERSION)) return FORMAT_VERSION;
    throw new RangeError(`${NAME} is ${JSON.stringify(value)}, and this wqekit reads only version ${FORMAT_VERSION}`);
  }),
);

/** Names match whatever their case, and with or without `_` and `-`. */
export function canonical<Name extends string>(names: readonly Name[], value: unknown, label: string): Name {
  const plain = (name: string): string => name.toLowerCase().replace(/[_\-\s]/g, '');
  const match = typeof value === 'string' ? names.find((name) => plain(name) === plain(value)) : undefined;
  return match ?? notOneOf(label, value, names);
}

export function choice<const Name extends string>(names: readonly Name[]): v.GenericSchema<unknown, Name> {
  return converted((value) => canonical(names, value, NAME));
}

export function listOf<Item>(item: v.GenericSchema<unknown, Item>): v.GenericSchema<unknown, Item[]> {
  return v.array(item, `${NAME} must be a list`);
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

type Outputs<Entries extends v.ObjectEntries> = { [Key in keyof Entries]: v.InferOutput<Entries[Key]> };

/** An object with no other keys than these, so that a misspelt one is an error and not a silent default. */
export function fields<const Required extends v.ObjectEntries, const Optional extends v.ObjectEntries>(
  required: Required,
  optional: Optional,
): v.GenericSchema<unknown, Outputs<Required> & Partial<Outputs<Optional>>> {
  const entries: v.ObjectEntries = { ...required, ...v.partial(v.object(optional)).entries };
  const unknownKey = `${NAME} is not known here; the keys are ${Object.keys(entries).join(', ')}`;
  const object = v.strictObject(entries, ({ expected }) => (expected === 'never' ? unknownKey : `${NAME} is missing`));
  // The library's own test for an object lets a list through.
  const schema: v.GenericSchema = v.lazy((value) => (isObject(value) ? object : v.never(`${NAME} must be an object`)));
  return schema as ReturnType<typeof fields<Required, Optional>>;
}

export const access = listOf(choice(['localWrite', 'remoteRead', 'remoteWrite', 'remoteAtomic']));
export const sgeFields = { address: u64, length: u32, lkey: u32 };
export const sge = fields(sgeFields, {});

/** Throws a RangeError that starts with the path of the first bad value, as in `data[1].lkey`. */
export function parse<Schema extends v.GenericSchema>(
  schema: Schema,
  value: unknown,
  whole: string,
): v.InferOutput<Schema> {
  const result = v.safeParse(schema, value);
  if (result.success) return result.output;
  // A misspelt key also leaves the right one missing, and is the better clue.
  const issue =
    result.issues.find(({ type, expected }) => type === 'strict_object' && expected === 'never') ?? result.issues[0];
  const path = (issue.path ?? []).map(({ key }) => (typeof key === 'number' ? `[${key}]` : `.${String(key)}`)).join('');
  throw new RangeError(issue.message.replace(NAME, () => path.replace(/^\./, '') || whole));
}
