/** GASNet's ibv conduit, beneath Chapel, Legion and UPC++. It gives a status by number, and a peer by rank. */
import { statuses } from '../../format/statuses.js';
import { decimal, find, type LogFormat, message } from '../format.js';

export const format: LogFormat = {
  program: 'GASNet',
  stems: ['snd status', 'rcv comp'],
  messages: [
    {
      isDeviceNeutral: true,
      start: message`@ ${decimal('rank')}> (?<queue>snd|rcv) (?:comp->)?status=(?:TIMEOUT|${decimal('status')})`,
      read: ({ rank, queue, status }, text) => {
        const node = find(/dst_node=(\d+)/i, text);
        return {
          status: status === undefined ? 'retry_exc_err' : statuses[Number(status)]?.name,
          side: queue === 'snd' ? 'send' : 'receive',
          origin: { rank: Number(rank), peer: node && `rank ${node}` },
        };
      },
    },
  ],
};
