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
/** The builder wraps a negative one to the size of its operand. */
export const signed64 = converted((value) =>
  typeof value === 'number' && value < 0 ? value : fitting(NAME, parseNumeric(value), 64),
);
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

export type Schema<Output> = v.GenericSchema<unknown, Output>;
type OptionalKey<Type> = { [Key in keyof Type]-?: object extends Pick<Type, Key> ? Key : never }[keyof Type];
export type RequiredFields<Type> = { [Key in Exclude<keyof Type, OptionalKey<Type>>]: Schema<Type[Key]> };
export type OptionalFields<Type> = { [Key in OptionalKey<Type>]: Schema<Type[Key]> };

/**
 * An object with no other keys than these, so that a misspelt one is an error and not a silent default.
 * It compiles only if it has a schema for every member of `Type`, so a file can say all that the API can.
 */
export function fields<Type>(
  required: NoInfer<RequiredFields<Type>>,
  optional: NoInfer<OptionalFields<Type>>,
): Schema<Type> {
  const entries: v.ObjectEntries = { ...required, ...v.partial(v.object(optional as v.ObjectEntries)).entries };
  const unknownKey = `${NAME} is not known here; the keys are ${Object.keys(entries).join(', ')}`;
  const object = v.strictObject(entries, ({ expected }) => (expected === 'never' ? unknownKey : `${NAME} is missing`));
  // The library's own test for an object lets a list through.
  return v.lazy((value) => (isObject(value) ? object : v.never(`${NAME} must be an object`))) as Schema<Type>;
}

/** Throws a RangeError that starts with the path of the first bad value, as in `data[1].lkey`. */
export function parse<Output>(schema: Schema<Output>, value: unknown, whole: string): Output {
  const result = v.safeParse(schema, value);
  if (result.success) return result.output;
  // A misspelt key also leaves the right one missing, and is the better clue.
  const issue =
    result.issues.find(({ type, expected }) => type === 'strict_object' && expected === 'never') ?? result.issues[0];
  const path = (issue.path ?? []).map(({ key }) => (typeof key === 'number' ? `[${key}]` : `.${String(key)}`)).join('');
  throw new RangeError(issue.message.replace(NAME, () => path.replace(/^\./, '') || whole));
}
