import { isIPv6 } from 'node:net';

export const DEFAULT_TCP_PORT = 18_600;
const LOOPBACK = '127.0.0.1';
const MAX_PORT = 65_535;

export interface TcpAddress {
  readonly host: string;
  readonly port: number;
}

/** Reads HOST, PORT, HOST:PORT or [IPV6]:PORT. With no host it is loopback. */
export function parseAddress(text: string): TcpAddress {
  if (isIPv6(text)) return { host: text, port: DEFAULT_TCP_PORT };
  const match = /^(?:\[([^\]]+)\]|([\w.-]*))(?::(\d+))?$/.exec(/^\d+$/.test(text) ? `:${text}` : text);
  const port = Number(match?.[3] ?? DEFAULT_TCP_PORT);
  if (match && port <= MAX_PORT) return { host: match[1] || match[2] || LOOPBACK, port };
  throw new RangeError(`${JSON.stringify(text)} is not HOST, PORT or HOST:PORT, with a port up to ${MAX_PORT}`);
}

export function formatAddress({ host, port }: TcpAddress): string {
  return `${isIPv6(host) ? `[${host}]` : host}:${port}`;
}
