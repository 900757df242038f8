/** Lustre's o2iblnd, which gives statuses and events by number, and names a peer as `address@o2ib`. */
import { eventNames } from '../../causes/events.js';
import { statuses } from '../../format/statuses.js';
import { decimal, find, type LogFormat, message } from '../format.js';

const peerIn = (text: string): string | undefined => find(/([\d.]+)@o2ib/i, text);

export const format: LogFormat = {
  program: 'Lustre',
  stems: ['kiblnd tx', 'kiblnd rx', 'kiblnd complete', 'kiblnd qp event'],
  messages: [
    {
      isDeviceNeutral: true,
      start: message`kiblnd_(?<queue>[tr]x_)?complete\(\)\).{1,200}?failed:? ${decimal('status')}`,
      read: ({ queue, status }, text) => ({
        status: statuses[Number(status)]?.name,
        side: queue === 'rx_' ? 'receive' : 'send',
        origin: { peer: peerIn(text) },
      }),
    },
    {
      start: message`kiblnd_qp_event\(\)\).{1,100}?Async QP event type (?<type>1?\d)\b`,
      read: ({ type }, text) => ({
        notice: { kind: 'event', event: eventNames[Number(type)] ?? 'qp_fatal' },
        origin: { peer: peerIn(text) },
      }),
    },
  ],
};
