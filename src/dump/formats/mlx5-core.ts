/** Linux's mlx5_core, in cmd.c and eq.c. libmlx5's VFIO driver words a failed command in the same way. */
import { firmwareCommandName } from '../../causes/commands.js';
import { find, hex, hexValue, type LogFormat, message, numberOf } from '../format.js';

export const format: LogFormat = {
  program: 'mlx5_core',
  stems: ['op mod 0x', 'command failed  status', 'CQ error on', 'Will cause a leak'],
  signature: /\bmlx5_core\b/i,
  messages: [
    {
      start: message`\(0x[\da-f]+\) op_mod\(0x|command failed, status [a-z][^()]{1,40}\(0x`,
      whole: message`(?:(?<name>\w{0,64})\(${hex('opcode')}\) op_mod\(\w+\)|command) failed, status.{1,50}?\(${hex('status')}\), syndrome \(?${hex('syndrome')}`,
      read: ({ name = '', opcode, status, syndrome }, text) => {
        // The kernel calls a command that it does not know "unknown command opcode".
        const given = name.includes('_') ? name.toUpperCase() : firmwareCommandName(hexValue(opcode));
        return {
          notice: {
            kind: 'command',
            command: given ?? (opcode ? `0x${opcode}` : 'firmware command'),
            status: hexValue(status),
            syndrome: hexValue(syndrome),
            errno: numberOf(find(/\berr\(-(\d+)\)/i, text)),
          },
        };
      },
    },
    {
      start: message`timeout\. Will cause a leak`,
      whole: message`(?<name>\w{1,64})\(0x[\da-f]+\) timeout\. Will cause a leak`,
      read: ({ name = '' }) => ({ notice: { kind: 'command', command: name.toUpperCase(), errno: 110 } }),
    },
    {
      start: message`CQ error on CQN 0x[\da-f]`,
      whole: message`CQ error on CQN ${hex('cqn')}, syndrome ${hex('syndrome')}`,
      read: ({ cqn, syndrome }) => ({
        notice: { kind: 'event', event: 'cq_err', cqn: hexValue(cqn), syndrome: hexValue(syndrome) },
      }),
    },
  ],
};
