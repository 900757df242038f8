/** rdma-core's providers/mlx5: cq.c and qp.c. */
import { type LogFormat, message } from '../format.js';

export const format: LogFormat = {
  program: 'libmlx5',
  stems: ['got completion', 'dump cqe', 'dump wqe'],
  headers: [
    {
      content: 'error-cqe',
      start: message`mlx5: (?<host>[\w.-]{1,255}): got completion(?: with(?: error:?)?)?|got completion with error:(?!\\n"| [a-z]{3}|\s+\d{1,2}\b)`,
    },
    { content: 'cqe', start: message`dump cqe for cqn 0x[\da-f]+` },
    { content: 'wqe', start: message`dump wqe at (?:0x)?[\da-f]+\b` },
  ],
};
