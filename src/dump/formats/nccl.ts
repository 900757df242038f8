/** NCCL's transport/net_ib. Its opcode and length are junk on errors, and its numbers are decimal. */
import { CqeOpcode } from '../../format/opcodes.js';
import { statuses } from '../../format/statuses.js';
import { decimal, find, type LogFormat, message, numberOf } from '../format.js';
import { addressOf } from '../general/details.js';

const ownAddress = (text: string): string | undefined =>
  addressOf(find(/\blocal\s*GID\s*([\da-f]*:[\da-f:.]+)/i, text));

export const format: LogFormat = {
  program: 'NCCL',
  stems: ['Got completion', 'Got CQE with', 'vendor err'],
  signature: /\bNCCL\s+(?:WARN|INFO)|\bNET\/IB\b/i,
  messages: [
    {
      isDeviceNeutral: true,
      start: message`Got completion (?:from|with error \d+,(?! vendor))`,
      whole: message`Got completion (?:from peer (?<peer>[^\s<]+)\S* )?with (?:error |status=(?:\w+\()?)${decimal('status')}.{1,200}?vendor[\s_]*err[\s=]+${decimal('vendor')}`,
      read: ({ peer, status, vendor }, text) => ({
        status: statuses[Number(status)]?.name,
        fields: { vendorSyndrome: numberOf(vendor) },
        // A "Recv" request also posts to the send queue, to tell the peer that it is ready.
        side: /(?:\(|req_type=)(?:Send|Flush|IPut)\b/i.test(text) ? 'send' : undefined,
        origin: { peer, device: find(/\bhca\s+([\w.-]+)/i, text), address: ownAddress(text) },
        isQuotation: !/NCCL\s+WARN/i.test(text),
      }),
    },
    {
      addsTo: 'after',
      start: message`Got CQE with error \(`,
      whole: message`Got CQE with error \(.{1,200}?qp_num=${decimal('qpn')}`,
      read: ({ qpn }, text) => ({
        fields: { qpn: numberOf(qpn), opcode: /\(send\)/i.test(text) ? CqeOpcode.REQ_ERR : undefined },
      }),
    },
  ],
  details: (text) => ({ origin: { address: ownAddress(text) } }),
};
