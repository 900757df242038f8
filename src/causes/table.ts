/** Which queue of a queue pair reported a completion. */
export type Side = 'send' | 'receive';

/**
 * How well a public report supports a cause: `confirmed` by the vendor or by the fix, `tested` by a user's
 * experiment, or only `seen`. Even a confirmed cause is one way to get its codes, not the only way.
 */
export type Certainty = 'confirmed' | 'tested' | 'seen';

/** What a public report concluded about one combination of codes. The vendor publishes no table of them. */
export interface KnownCause {
  readonly syndrome?: number;
  readonly vendorSyndrome: number;
  /** Left out where the report did not print it, or where it varies. */
  readonly hardwareSyndromes?: readonly number[];
  readonly side?: Side;
  readonly certainty: Certainty;
  readonly text: string;
  /** What to try first, ahead of the advice that holds for the whole syndrome. */
  readonly check?: string;
  readonly source: string;
}

const MAIL = 'https://lore.kernel.org/all';
const UCX = 'https://github.com/openucx/ucx';

export const knownCauses: readonly KnownCause[] = [
  {
    syndrome: 0x01,
    vendorSyndrome: 0x68,
    hardwareSyndromes: [0x60],
    side: 'send',
    certainty: 'confirmed',
    text: 'an Ethernet SEND lacked the inline L2 header that ConnectX-4 Lx needs',
    check: "Copy the frame's first 18 bytes into the Ethernet segment, and leave them out of the data segments.",
    source: `${MAIL}/741209d2a42d46ebdb8249caaef7531f5ad8fa76.camel@kernel.org/`,
  },
  {
    syndrome: 0x02,
    vendorSyndrome: 0x61,
    hardwareSyndromes: [0x01],
    side: 'send',
    certainty: 'seen',
    text: 'reported for an RDMA write under stress',
    source: `${UCX}/issues/857`,
  },
  {
    syndrome: 0x02,
    vendorSyndrome: 0x68,
    hardwareSyndromes: [0x86],
    side: 'send',
    certainty: 'confirmed',
    text: "a UMR's translation size was not aligned",
    check: 'Pad the translation list to 64 bytes, and count the padding in its size.',
    source: `${MAIL}/20221122022559.89459-10-saeed@kernel.org/`,
  },
  {
    syndrome: 0x02,
    vendorSyndrome: 0x68,
    hardwareSyndromes: [0x01],
    side: 'send',
    certainty: 'confirmed',
    text: 'the ring slot held no control segment, because two CPUs posted without a lock',
    check: 'Look for a second writer to this queue, or a producer counter that moved by the wrong number of blocks.',
    source: `${MAIL}/20260513064613.334602-1-tariqt@nvidia.com/`,
  },
  {
    syndrome: 0x02,
    vendorSyndrome: 0x68,
    side: 'send',
    certainty: 'seen',
    text: 'reported for a UD SEND, and for a masked atomic over DC',
    source: `${UCX}/issues/3618`,
  },
  {
    syndrome: 0x04,
    vendorSyndrome: 0x32,
    hardwareSyndromes: [0x93],
    side: 'receive',
    certainty: 'confirmed',
    text: 'the receive buffers were never mapped',
    check: 'Check that the key maps every page of the receive buffers before they are posted.',
    source: `${MAIL}/1762238915-1027590-2-git-send-email-tariqt@nvidia.com/`,
  },
  {
    syndrome: 0x04,
    vendorSyndrome: 0x32,
    hardwareSyndromes: [0x92],
    side: 'receive',
    certainty: 'seen',
    text: 'probably a bad lkey in the receive WQE',
    source: `${UCX}/issues/7801`,
  },
  {
    syndrome: 0x04,
    vendorSyndrome: 0x51,
    side: 'send',
    certainty: 'tested',
    text: 'PCIe ACS blocked GPUDirect (the same codes were also reported with ACS said to be off)',
    check:
      "If the buffer is GPU memory, look for SrcValid+ in `sudo lspci -vvv | grep ACSCtl` and check the IOMMU's mode.",
    source: 'https://github.com/NVIDIA/nccl/issues/928',
  },
  {
    syndrome: 0x04,
    vendorSyndrome: 0x51,
    hardwareSyndromes: [0x02, 0x04],
    certainty: 'seen',
    text: 'reported with GPU buffers, and right after an IOMMU fault',
    check: 'Look for IOMMU faults in dmesg. With GPU memory, check PCIe ACS and the path between the GPU and the card.',
    source: `${UCX}/issues/9515`,
  },
  {
    syndrome: 0x04,
    vendorSyndrome: 0x52,
    hardwareSyndromes: [0x93],
    side: 'send',
    certainty: 'confirmed',
    text: 'the key was free: it had already been invalidated',
    check: 'Look for a local or remote invalidation of the lkey while this request was still in use.',
    source: `${MAIL}/20170620083309.GQ17846@mtr-leonro.local/`,
  },
  {
    syndrome: 0x04,
    vendorSyndrome: 0x52,
    hardwareSyndromes: [0x92],
    side: 'send',
    certainty: 'seen',
    text: 'reported in a test of zero-length sends',
    check: 'Look for a data segment whose byte count is 0, which means 2 GiB.',
    source: `${UCX}/issues/6414`,
  },
  {
    syndrome: 0x04,
    vendorSyndrome: 0x53,
    hardwareSyndromes: [0x9d],
    side: 'send',
    certainty: 'seen',
    text: "reported on DPDK's transmit path",
    source: 'https://github.com/Juniper/warp17/issues/81',
  },
  {
    syndrome: 0x04,
    vendorSyndrome: 0x56,
    hardwareSyndromes: [0xa9],
    side: 'receive',
    certainty: 'seen',
    text: 'reported right after an IOMMU page fault',
    check: 'Look for IO_PAGE_FAULT or DMAR lines in dmesg, and for pages unmapped while still in use.',
    source: `${MAIL}/MW3PR19MB42505C41C2BA3F425A5CB606E42D9@MW3PR19MB4250.namprd19.prod.outlook.com/`,
  },
  {
    syndrome: 0x05,
    vendorSyndrome: 0xf9,
    certainty: 'tested',
    text: 'a flush after an earlier error, never the cause itself',
    source: `${MAIL}/20260513064613.334602-1-tariqt@nvidia.com/`,
  },
  {
    syndrome: 0x06,
    vendorSyndrome: 0x78,
    hardwareSyndromes: [0x0f],
    side: 'send',
    certainty: 'confirmed',
    text: 'a UMR carried more translation entries than its key has room for',
    check: 'Compare the number of entries with the capacity that the key was created with.',
    source: `${MAIL}/bcd56de8-0f17-f2bb-b079-bf22c1b92ca2@grimberg.me/`,
  },
  {
    syndrome: 0x06,
    vendorSyndrome: 0x78,
    hardwareSyndromes: [0x08],
    side: 'send',
    certainty: 'confirmed',
    text: 'a UMR named a key that had been freed',
    check: 'Look for a deregistration that races with the UMR.',
    source: 'https://patch.msgid.link/r/68a1e007c25b2b8fe5d625f238cc3b63e5341f77.1737290229.git.leon@kernel.org',
  },
  {
    syndrome: 0x12,
    vendorSyndrome: 0x8a,
    hardwareSyndromes: [0],
    side: 'send',
    certainty: 'seen',
    text: 'reported together with a DCT access error at the target',
    source: 'https://github.com/charmplusplus/charm/issues/2532',
  },
  {
    syndrome: 0x13,
    vendorSyndrome: 0x88,
    hardwareSyndromes: [0],
    side: 'send',
    certainty: 'tested',
    text: 'the peer refused access to its memory',
    source: `${MAIL}/4da3b074-a6be-d83f-ccd4-b151557066aa@rothenpieler.org/`,
  },
  {
    syndrome: 0x14,
    vendorSyndrome: 0x89,
    hardwareSyndromes: [0],
    side: 'send',
    certainty: 'seen',
    text: "the operation failed at the peer, and only the peer's log says why",
    source: "reports in UCX's issue tracker",
  },
  {
    syndrome: 0x15,
    vendorSyndrome: 0x81,
    hardwareSyndromes: [0],
    side: 'send',
    certainty: 'tested',
    text: 'the retries were used up; in one report the RoCE GID index and traffic class were wrong',
    source: 'https://github.com/NVIDIA/nccl/issues/214',
  },
  {
    syndrome: 0x16,
    vendorSyndrome: 0x87,
    hardwareSyndromes: [0],
    side: 'send',
    certainty: 'tested',
    text: 'the receiver had no buffer posted until the retries were used up',
    source: 'a published experiment',
  },
  {
    vendorSyndrome: 0x93,
    side: 'receive',
    certainty: 'confirmed',
    text: 'an on-demand-paging fault',
    source: "MLX5_CQE_VENDOR_SYNDROME_ODP_PFAULT in rdma-core's mlx5dv.h",
  },
];
