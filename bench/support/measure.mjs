const DEFAULT_SAMPLES = 201;
const SHORT_SAMPLES = 3;
const WARM_UP_SHARE = 0.25;

function quantile(sorted, share) {
  return sorted[Math.round(share * (sorted.length - 1))];
}

export function summarize(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return { median: quantile(sorted, 0.5), p10: quantile(sorted, 0.1), p90: quantile(sorted, 0.9) };
}

/** The sides take turns, so that a slow spell of the machine falls on all of them alike. */
async function takeTurns(sides, rounds) {
  const samples = sides.map(() => []);
  for (let round = 0; round < rounds; round++) {
    for (const [position, side] of sides.entries()) {
      const cost = await side.sample();
      if (!Number.isFinite(cost)) throw new Error(`${side.label} gave ${cost} as a sample`);
      samples[position].push(cost);
    }
  }
  return samples;
}

/**
 * Runs a case: `{ name, work, unit, target?: { atMost }, samples?, shortSamples?, setup({ short }) }`. `setup` gives
 * `{ ours, peer?, others?, close?() }`, where each side is `{ label, sample() }` and a sample is a cost in `unit`.
 * The target bounds our median divided by the peer's, or our median itself when there is no peer.
 */
export async function measure(definition, { short }) {
  const { name, work, unit, target, samples = DEFAULT_SAMPLES, shortSamples = SHORT_SAMPLES, setup } = definition;
  const { ours, peer, others = [], close } = await setup({ short });
  try {
    const sides = [ours, ...(peer ? [peer] : []), ...others];
    const rounds = short ? Math.min(shortSamples, samples) : samples;
    await takeTurns(sides, Math.floor(rounds * WARM_UP_SHARE));
    const costs = await takeTurns(sides, rounds);
    const figures = sides.map(({ label }, position) => ({ label, ...summarize(costs[position]) }));
    const result = { name, work, unit, samples: rounds, ours: figures.shift() };
    if (peer) {
      result.peer = figures.shift();
      result.ratio = result.ours.median / result.peer.median;
    }
    result.others = figures;
    if (target) result.target = target;
    if (target && !short) result.met = (result.ratio ?? result.ours.median) <= target.atMost;
    return result;
  } finally {
    await close?.();
  }
}
