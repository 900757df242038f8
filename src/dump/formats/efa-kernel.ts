/** Linux's EFA driver, in efa_com.c. Its statuses are not mlx5's, so only the errno is kept. */
import { decimal, type LogFormat, message, numberOf } from '../format.js';

export const format: LogFormat = {
  program: "the kernel's EFA driver",
  stems: ['comp status'],
  messages: [
    {
      start: message`Failed to process command (?<name>\w{1,64}) \(opcode \d+\) comp_status \d+ err -${decimal('errno')}`,
      read: ({ name = '', errno }) => ({
        notice: { kind: 'command', command: name.toUpperCase(), errno: numberOf(errno) },
      }),
    },
  ],
};
