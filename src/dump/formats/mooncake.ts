/** Mooncake's transfer engine, beneath SGLang and vLLM. It names a peer as `address:port@card`. */
import { find, type LogFormat } from '../format.js';

export const format: LogFormat = {
  program: 'Mooncake',
  stems: [],
  signature: /\b(?:worker_pool|rdma_(?:endpoint|context|transport))\.cpp:\d+\]/i,
  details: (text) => ({
    origin: { device: find(/local_nic:\s*([\w.-]+)/i, text), peer: find(/peer_nic:\s*([\w.-]+)[:@]/i, text) },
  }),
};
