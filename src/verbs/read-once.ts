/**
 * A plain copy of a caller's options, inherited ones included. A getter may close or post anything, so each runs once,
 * before any work is done, and what was checked is then what is used.
 */
export function readOnce<Options extends object>(given: Options): Options {
  if (typeof given !== 'object' || given === null) throw new TypeError('the options must be an object');
  const names = new Set<string>();
  for (
    let level = given;
    level !== null && Object.getPrototypeOf(level) !== null;
    level = Object.getPrototypeOf(level)
  ) {
    for (const name of Object.getOwnPropertyNames(level)) names.add(name);
  }
  for (const name of Object.keys(given)) names.add(name);
  return Object.fromEntries([...names].map((name) => [name, given[name as keyof Options]])) as Options;
}
