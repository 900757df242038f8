/** UCX, and what is built on it, such as NIXL: src/uct/ib. */
import { firmwareCommandName } from '../../causes/commands.js';
import { CqeOpcode, Opcode } from '../../format/opcodes.js';
import type { CqeFields, Loose } from '../../format/statuses.js';
import { decimal, find, type Groups, hex, hexValue, type LogFormat, message, numberOf } from '../format.js';
import { addressOf } from '../general/details.js';
import { statusInWords } from '../general/statuses.js';
import { errnoIn } from '../general/verbs.js';

/** The names of every release, for the opcode of the failed WQE. */
const OPCODES: Partial<Record<string, number>> = {
  ...Opcode,
  CSWAP: Opcode.ATOMIC_CS,
  COMPARE_SWAP: Opcode.ATOMIC_CS,
  FETCH_ADD: Opcode.ATOMIC_FA,
  MASKED_CSWAP: Opcode.ATOMIC_MASKED_CS,
  MASKED_COMPARE_SWAP: Opcode.ATOMIC_MASKED_CS,
  MASKED_FETCH_ADD: Opcode.ATOMIC_MASKED_FA,
  SEND_INV: Opcode.SEND_INVAL,
};

function operation(name = '', isResponder = false): Loose<CqeFields> {
  if (isResponder || /^RECV$/i.test(name)) return { opcode: CqeOpcode.RESP_ERR };
  return { opcode: CqeOpcode.REQ_ERR, wqeOpcode: OPCODES[name.toUpperCase()] };
}

function codes({ synd, vend, hardware }: Groups): Loose<CqeFields> {
  return { syndrome: hexValue(synd), vendorSyndrome: hexValue(vend), hardwareSyndrome: numberOf(hardware) };
}

/** UCX always prints a LID. On RoCE that field holds 0 or a UDP port, and the GID beside it is the address. */
function peerOf(request: string): string | undefined {
  const lid = numberOf(find(/\b[rd]lid[ =](\d+)/i, request));
  const address = addressOf(find(/\b[rd]gid[ =]([\da-f:.]+)/i, request) ?? find(/\brmac ([\da-f:]+)/i, request));
  return address ?? (lid ? `LID ${lid}` : undefined);
}

const CODES = String.raw`\(synd ${hex('synd')} vend ${hex('vend')}(?: hw_synd \d+/${decimal('hardware')})?\)`;
const DEVICE = /\bon\s+([\w.-]+:\d+)/i;
const QUEUE = String.raw`QP ${hex('qpn')} wqe\[${decimal('counter')}\]:`;
const SIDE = '(?<side>send|receive) completion';

const ON_A_DC_TARGET = 'The queue is a DC target, so the request may have come from any peer.';
const WRONG_DC_KEY = "The queue is a DC target, and the key that it refused is the sender's DC access key.";

const sideOpcode = (side = ''): number => (/send/i.test(side) ? CqeOpcode.REQ_ERR : CqeOpcode.RESP_ERR);

export const format: LogFormat = {
  program: 'UCX',
  stems: [
    ' synd 0x',
    ' vend 0x',
    'Error on QP',
    'RC QP 0x',
    'DCI QP 0x',
    'UD QP 0x',
    'SRQ QP 0x',
    'send completion',
    'receive completion',
    'mlx5dv devx',
    'on DCTN 0x',
  ],
  signature: /\bUCX\s|\bib_(?:mlx5_log|device|md|iface)\.c:|\[[\w.-]+:\d+ *:\d+(?::\d+)?\]/,
  messages: [
    {
      // Up to release 1.5.
      start: message`(?<!with )Error on (?:\S+ )?QP(?: 0x[\da-f]+(?: wqe|$)|$)`,
      goesOn: /^(?!.*hw_synd).*\(synd/i,
      whole: message`Error on (?:\S+ )?${QUEUE}[^()]*${CODES} opcode\s+(?<operation>[a-z_]+)`,
      read: (groups, text) => ({
        fields: {
          ...codes(groups),
          ...operation(groups.operation),
          qpn: hexValue(groups.qpn),
          wqeCounter: numberOf(groups.counter),
        },
        origin: { device: find(DEVICE, text) },
      }),
    },
    {
      start: message`\(synd(?: 0x[\da-f]|$)|ib_mlx5_log\.c:\d+ (?:UCX \w+ )?(?:Local|Remote|Transport|RNR|WR)\b`,
      goesOn: /^(?!.*ib_mlx5_log).*\(synd/i,
      whole: message`${CODES}`,
      read: (groups, text, earlier) => ({
        fields: codes(groups),
        origin: { device: find(DEVICE, text) ?? find(DEVICE, `${earlier} ${text}`) },
      }),
    },
    {
      addsTo: 'before',
      start: message`\b(?:RC|DCI|UD|SRQ)\s+QP(?: 0x[\da-f]|$)`,
      whole: message`\b(?<type>RC|DCI|UD|SRQ)\s+${QUEUE} (?<request>(?:opcode\s+)?(?!opcode)(?<name>[a-z_]+).*)`,
      read: ({ type = '', qpn, counter, name, request = '' }) => ({
        fields: { ...operation(name, /SRQ/i.test(type)), qpn: hexValue(qpn), wqeCounter: numberOf(counter) },
        origin: {
          request: `${type.toUpperCase()} ${request.replace(/\s+/g, ' ').replace(/\][^\]]*$/, ']')}`,
          peer: peerOf(request),
        },
      }),
    },
    {
      // The verbs transports, and SRD on EFA. The oldest calls the vendor code "syndrome".
      isDeviceNeutral: true,
      start: message`${SIDE}(?:\[\d+\])? with error`,
      whole: message`${SIDE}(?:\[\d+\])? with error(?<middle>.{1,200}?)(?:vendor_err|syndrome) ${hex('vendor')}`,
      read: ({ side, middle = '', vendor }, text) => ({
        status: statusInWords(middle),
        fields: {
          opcode: sideOpcode(side),
          vendorSyndrome: hexValue(vendor),
          qpn: hexValue(find(/\bqpn?\s+0x([\da-f]{1,6})/i, middle)),
        },
        origin: { device: find(/\bon\s+([\w.-]+)\//i, middle) },
        isEfa: /\bsrd_/i.test(text),
      }),
    },
    {
      // Only the vendor's own verbs have events for a DC target. They are read as those of any other responder.
      start: message`DCT (?<what>key violation|access error|requester error) on DCTN ${hex('qpn')}`,
      read: ({ what = '', qpn }, text) => ({
        notice: { kind: 'event', event: /^req/i.test(what) ? 'qp_req_err' : 'qp_access_err', qpn: hexValue(qpn) },
        origin: { device: find(/\bon\s+(\w+):/i, text), notes: [/^key/i.test(what) ? WRONG_DC_KEY : ON_A_DC_TARGET] },
      }),
    },
    {
      // A modification names the command by its number, and a creation names the object.
      start: message`mlx5dv_devx_\w+\([^()]*\) failed[^:]{0,40}?syndrome`,
      whole: message`mlx5dv_devx_(?<call>\w+)\((?:opcode=)?(?<what>\w+)[^()]*\) failed[^:]{0,40}?syndrome ${hex('syndrome')}(?<rest>.*)`,
      read: ({ call = '', what = '', syndrome, rest = '' }) => {
        const verb = find(/_(create|query)$/i, call);
        const named = verb && !what.includes('_') ? `${verb}_${what.replace(/^ksm$/i, 'mkey')}` : what;
        const command =
          (/^(?:0x)?[\da-f]{3}$/i.test(what) && firmwareCommandName(hexValue(what))) || named.toUpperCase();
        return { notice: { kind: 'command', command, syndrome: hexValue(syndrome), errno: errnoIn(rest) } };
      },
    },
  ],
  details: (text) => {
    const side = find(/\b(send|receive)\s*completion/i, text);
    return { fields: { opcode: side ? sideOpcode(side) : undefined }, isEfa: /\bsrd_/i.test(text) };
  },
};
