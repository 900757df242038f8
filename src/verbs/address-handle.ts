import { type AddressVector, segment } from '../wqe/index.js';
import { type DomainBase, pathProblems } from './device-info.js';
import { addon } from './native/addon.js';
import { explaining, notSupported } from './native/errors.js';
import { type Path, toNativePath } from './path.js';
import { Resource } from './resource.js';

const EXTENSION_OFFSET = 16;

const hex = (value: bigint, bytes: number): string => value.toString(16).padStart(2 * bytes, '0');

/** Reads libmlx5's own vector, as only the kernel knows the MAC address behind a GID. */
function describeVector(bytes: Uint8Array, isRoce: boolean): AddressVector {
  const av = segment('av', bytes);
  const extension = segment('avExtension', bytes.subarray(EXTENSION_OFFSET));
  const grh = {
    dgid: hex(extension.rgid, 16),
    gidIndex: extension.src_addr_index,
    hopLimit: extension.hop_limit,
    trafficClass: extension.tclass,
    flowLabel: extension.flow_label,
  };
  const staticRate = av.stat_rate;
  if (isRoce) return { staticRate, sl: av.sl >> 1, udpPort: av.rlid, dmac: hex(extension.rmac, 6), grh };
  return { staticRate, sl: av.sl, dlid: av.rlid, pathBits: av.mlid, ...(extension.grh === 1 && { grh }) };
}

/** The way to a UD or DC peer. */
export class AddressHandle extends Resource {
  readonly #vector: AddressVector | undefined;

  /** @internal */
  constructor(pd: DomainBase, path: Path) {
    const nativePath = toNativePath(path);
    const { linkLayer } = pd.device.queryPort(nativePath.port);
    const { handle, vector } = explaining(
      () => addon().createAh(pd.handle, nativePath),
      () => pathProblems(pd.device, path).join('; ') || undefined,
    );
    super('address handle', handle, pd);
    this.#vector = vector && describeVector(vector, linkLayer === 'ethernet');
  }

  /** The `av` for the route of a raw WQE. */
  get vector(): AddressVector {
    if (this.#vector) return this.#vector;
    throw notSupported('mlx5dv_init_obj', 'only mlx5 devices have address vectors');
  }
}
