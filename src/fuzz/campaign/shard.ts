// Splits a campaign among processes that do not talk to each other.
import { InputError } from '../../base/errors.js';

/** One of `count` parts of a campaign. `index` counts from 0. */
export interface Shard {
  readonly index: number;
  readonly count: number;
}

export const WHOLE: Shard = { index: 0, count: 1 };
export const MAX_SHARDS = 1 << 20;

/** Reads `I/N`. N/N is the same as 0/N, so that counting from 0 and counting from 1 both cover the campaign. */
export function parseShard(text: string, source = 'the shard'): Shard {
  const [index = Number.NaN, count = Number.NaN] = /^(\d+)\/(\d+)$/.exec(text)?.slice(1).map(Number) ?? [];
  if (count >= 1 && count <= MAX_SHARDS && index <= count) return { index: index % count, count };
  throw new InputError(
    `${source} must be I/N with I from 0 to N and N from 1 to ${MAX_SHARDS}, not ${JSON.stringify(text)}`,
  );
}

// MPI comes first: under mpirun inside a Slurm job, Slurm's numbers are those of the launcher.
const RANKS = [
  ['OMPI_COMM_WORLD_RANK', 'OMPI_COMM_WORLD_SIZE'],
  ['PMI_RANK', 'PMI_SIZE'],
  ['SLURM_PROCID', 'SLURM_NTASKS'],
] as const;

type Environment = Readonly<Record<string, string | undefined>>;

function rankIn(env: Environment): Shard {
  // A batch script has its job's task count although it is one process. Only srun starts a step.
  const isBatchScript = env.SLURM_JOB_ID !== undefined && env.SLURM_STEP_ID === undefined;
  const names = RANKS.find(([rank, size]) => env[rank] && env[size] && !(rank === 'SLURM_PROCID' && isBatchScript));
  return names ? parseShard(`${env[names[0]]}/${env[names[1]]}`, names.join('/')) : WHOLE;
}

function arrayTaskIn(env: Environment): Shard {
  const { SLURM_ARRAY_TASK_ID: id, SLURM_ARRAY_TASK_COUNT: count, SLURM_ARRAY_TASK_MIN: least = '0' } = env;
  if (!id || !count) return WHOLE;
  const place = (Number(id) - Number(least)) / Number(env.SLURM_ARRAY_TASK_STEP ?? 1);
  if (!(place < Number(count))) throw new InputError('the ids of this Slurm job array have gaps, so give --shard');
  return parseShard(`${place}/${count}`, 'SLURM_ARRAY_TASK_ID/SLURM_ARRAY_TASK_COUNT');
}

/** The shard that Open MPI, MPICH, srun or a Slurm job array gives this process. With none, the whole campaign. */
export function shardFromEnvironment(env: Environment = process.env): Shard {
  const rank = rankIn(env);
  const task = arrayTaskIn(env);
  return { index: task.index * rank.count + rank.index, count: task.count * rank.count };
}
