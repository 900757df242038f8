// The loop that every kind of failing input is shrunk by.

/** `count`, then half of it, and so on down to 1. */
export function* halvings(count: number): Generator<number> {
  for (let part = count; part >= 1; part = Math.floor(part / 2)) yield part;
}

/** Takes the first simpler value that `stillFails`, over and over, until none does or it has done so `limit` times. */
export async function minimize<Value>(
  simpler: (value: Value) => Iterable<Value>,
  value: Value,
  stillFails: (candidate: Value) => Promise<boolean>,
  limit: number,
): Promise<Value> {
  if (limit === 0) return value;
  for (const candidate of simpler(value)) {
    if (await stillFails(candidate)) return minimize(simpler, candidate, stillFails, limit - 1);
  }
  return value;
}
