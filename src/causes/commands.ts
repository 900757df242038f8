/** Failed verbs and firmware commands. A firmware syndrome has no public meaning, so only reports are quoted for one. */
import { type Advice, type Cause, describeSuspect, type Explanation, type Hosts, type Suspect } from './explanation.js';

export interface CommandFields {
  /** The firmware's name, such as `CREATE_QP`, or the verb. */
  command: string;
  /** The firmware's status, or a verb's errno. */
  status?: number | undefined;
  syndrome?: number | undefined;
  /** What the call that carried a firmware command returned. */
  errno?: number | undefined;
}

/** Linux's numbers, with the name and `strerror`'s words. */
export const errnos: Readonly<Record<number, readonly [name: string, words: string]>> = {
  1: ['EPERM', 'Operation not permitted'],
  2: ['ENOENT', 'No such file or directory'],
  5: ['EIO', 'Input/output error'],
  11: ['EAGAIN', 'Resource temporarily unavailable'],
  12: ['ENOMEM', 'Cannot allocate memory'],
  13: ['EACCES', 'Permission denied'],
  14: ['EFAULT', 'Bad address'],
  16: ['EBUSY', 'Device or resource busy'],
  19: ['ENODEV', 'No such device'],
  22: ['EINVAL', 'Invalid argument'],
  24: ['EMFILE', 'Too many open files'],
  28: ['ENOSPC', 'No space left on device'],
  38: ['ENOSYS', 'Function not implemented'],
  61: ['ENODATA', 'No data available'],
  93: ['EPROTONOSUPPORT', 'Protocol not supported'],
  95: ['EOPNOTSUPP', 'Operation not supported'],
  98: ['EADDRINUSE', 'Address already in use'],
  99: ['EADDRNOTAVAIL', 'Cannot assign requested address'],
  101: ['ENETUNREACH', 'Network is unreachable'],
  110: ['ETIMEDOUT', 'Connection timed out'],
  111: ['ECONNREFUSED', 'Connection refused'],
  113: ['EHOSTUNREACH', 'No route to host'],
  121: ['EREMOTEIO', 'Remote I/O error'],
  125: ['ECANCELED', 'Operation canceled'],
};

/** The commands that programs print by number, from rdma-core's mlx5_ifc.h. */
const FIRMWARE_COMMANDS: Partial<Record<number, string>> = {
  512: 'CREATE_MKEY',
  1024: 'CREATE_CQ',
  1280: 'CREATE_QP',
  1282: 'RST2INIT_QP',
  1283: 'INIT2RTR_QP',
  1284: 'RTR2RTS_QP',
  1285: 'RTS2RTS_QP',
  1287: '2ERR_QP',
  1290: '2RST_QP',
  1294: 'INIT2INIT_QP',
  1808: 'CREATE_DCT',
};
export const firmwareCommandName = (opcode = 0): string | undefined => FIRMWARE_COMMANDS[opcode];

const COUNT_OBJECTS = 'Count the objects of this kind over all processes that share the card, and look for a leak.';
const CHECK_PARAMETERS = "Compare the command's parameters with the card's capabilities and the link's type.";
const CHECK_HEALTH = "Look in dmesg for the firmware's health report and for PCIe errors.";
const CHECK_ORDER = 'Check that the objects that the command names still exist, and are in the state that it needs.';

/** The words are those of `cmd_status_str` in Linux. */
const FIRMWARE_STATUSES: Partial<Record<number, readonly [words: string, check: string]>> = {
  1: ['internal error', CHECK_HEALTH],
  2: ['bad operation', 'Check that this card and firmware have the command, and that this function may use it.'],
  3: ['bad parameter', CHECK_PARAMETERS],
  4: ['bad system state', CHECK_HEALTH],
  5: ['bad resource', CHECK_ORDER],
  6: ['resource busy', CHECK_ORDER],
  8: ['limits exceeded', COUNT_OBJECTS],
  9: ['bad resource state', CHECK_ORDER],
  10: ['bad index', CHECK_PARAMETERS],
  15: ['no resources', COUNT_OBJECTS],
  16: ['bad QP state', CHECK_ORDER],
  48: ['bad packet (discarded)', CHECK_PARAMETERS],
  64: ['bad size too many outstanding CQEs', 'Poll the CQ before making it smaller.'],
  80: ['bad input length', CHECK_PARAMETERS],
  81: ['bad output length', CHECK_PARAMETERS],
};

export const knownCommandCauses: readonly (CommandFields & Omit<Cause, 'match'>)[] = [
  {
    command: 'INIT2RTR_QP',
    syndrome: 0x764216,
    certainty: 'tested',
    text: 'a traffic class was set on an InfiniBand link',
    source: 'https://github.com/NVIDIA/nvshmem/issues/45',
  },
  {
    command: 'CREATE_MKEY',
    syndrome: 0x2aac7c,
    certainty: 'tested',
    text: "the card's memory keys were used up",
    source: 'https://github.com/kvcache-ai/Mooncake/pull/1765',
  },
  {
    command: 'ibv_modify_qp',
    status: 110,
    certainty: 'tested',
    text: 'cards on different rails could not reach each other',
    source: 'https://github.com/NVIDIA/nccl/issues/2013',
  },
];

const ADDRESSING = /modify_qp|create_ah|resolve_|connect/;
const REGISTERING = /reg_\w*mr|umem_reg/;
const CHECK_MEMLOCK = 'Check `ulimit -l` as the job sees it: a container or a batch system often sets it low.';
const CHECK_GID =
  'Check the GID index with `show_gids`: it must name an address of this port, of the same RoCE version as the peer.';

/** The first row that fits is taken. */
// biome-ignore format: a row for each case
const VERB_ADVICE: readonly [verbs: RegExp, errnos: readonly number[], suspect: Suspect, meaning: string, ...checks: string[]][] = [
  [ADDRESSING, [110, 101, 113], 'path', "The peer's address could not be resolved. On RoCE the kernel needs a route to its GID and an answer to ARP.", "Ping the peer's RoCE address from this card's own interface (`ping -I`): the two may be on different rails or subnets.", CHECK_GID],
  [ADDRESSING, [19, 61, 99], 'local', 'The GID that was asked for does not exist, or its network interface is not in this network namespace.', CHECK_GID, 'In a container, use the host network or give it an interface of the card.'],
  [ADDRESSING, [22], 'local', 'An attribute is missing or wrong for this change of state or this link.', 'On RoCE the address needs is_global and a valid GID index; on InfiniBand, a LID. Check that both ends have the same link type.', "Check the attribute mask, the order of states, and the MTU and read limits against the port's."],
  [REGISTERING, [12, 11], 'local', 'The memory could not be pinned, or the card has no more keys or room for its translation.', CHECK_MEMLOCK, 'Register fewer and larger regions, use huge pages, and look in dmesg for a failed CREATE_MKEY.'],
  [REGISTERING, [14], 'local', 'The range is not all mapped, or is memory that the kernel cannot pin.', 'For GPU memory, load nvidia-peermem or register it as a dma-buf.', 'Check the address and length, and that read-only memory is not registered for writing.'],
  [REGISTERING, [22], 'local', 'The length or the rights were refused.', "Remote write and atomic rights need IBV_ACCESS_LOCAL_WRITE too, and the length must be within the card's max_mr_size.", 'For GPU memory, check that nvidia-peermem is loaded.'],
  [/post_/, [12], 'local', 'The queue is full, or the request has more buffers or inline bytes than the queue was made for.', 'Signal a request now and then and poll for it: only a completion frees the slots before it.'],
  [/create_|alloc_|open_/, [12], 'local', "The object's memory could not be pinned, or the card has no more of its kind.", CHECK_MEMLOCK, COUNT_OBJECTS],
  [/create_/, [22], 'local', 'A size or a feature was refused.', 'Compare the depths, buffer counts and inline size with the limits that `ibv_devinfo -v` shows.'],
  [/./, [12], 'local', 'The kernel or the card had no memory for it.', CHECK_MEMLOCK],
  [/./, [19, 2, 5], 'local', 'The device is missing, or was removed or reset.', 'Check that `ibv_devinfo` shows it where the job runs, and look in dmesg for a reset.'],
  [/./, [1, 13], 'local', 'The process lacks a right.', 'Check its access to /dev/infiniband. Raw packet queues need CAP_NET_RAW, and pinning may need CAP_IPC_LOCK.'],
  [/./, [95, 93, 38], 'local', 'The card, its driver or this kernel does not have the feature.'],
  [/destroy|dealloc|dereg/, [16], 'local', 'Another object still uses this one.', 'Destroy queue pairs before their CQs, and all else before the protection domain.'],
  [/./, [121], 'local', 'The firmware refused a command.', 'Look in dmesg for the command, its status and its syndrome.'],
];

const isVerb = (command: string): boolean => /^[a-z\d]+_/.test(command);

function verbAdvice({ command, status = 0 }: CommandFields): Advice {
  const row = VERB_ADVICE.find(([verbs, codes]) => verbs.test(command) && codes.includes(status));
  if (row) return { suspect: row[2], meaning: row[3], checks: row.slice(4) as string[] };
  const usual = ADDRESSING.test(command) ? [CHECK_GID] : REGISTERING.test(command) ? [CHECK_MEMLOCK] : [];
  const meaning = status
    ? 'The call failed, and this errno has no usual cause here.'
    : 'The call failed, and the log does not give its errno.';
  return {
    suspect: 'local',
    meaning,
    checks: [...usual, 'Look in dmesg for a failed firmware command at the same moment.'],
  };
}

function firmwareAdvice({ status = 0, syndrome, errno }: CommandFields): Advice {
  if (errno === 110 && !syndrome)
    return { suspect: 'local', meaning: 'The firmware did not answer.', checks: [CHECK_HEALTH] };
  if (!status && !syndrome) {
    return {
      suspect: 'local',
      meaning: 'The command failed with no status or syndrome from the firmware, so the kernel may have refused it.',
      checks: [errno === 12 ? CHECK_MEMLOCK : CHECK_PARAMETERS],
    };
  }
  return {
    suspect: 'local',
    meaning:
      'The firmware refused the command. The syndrome names the check that failed, and only the vendor can read it.',
    checks: [
      FIRMWARE_STATUSES[status]?.[1] ?? CHECK_PARAMETERS,
      "Give the vendor the syndrome and the firmware's version.",
    ],
  };
}

export function explainCommand(fields: CommandFields, hosts: Hosts): Explanation {
  const { command, status, syndrome } = fields;
  const [name = '', errnoWords] = errnos[(isVerb(command) ? status : fields.errno) ?? 0] ?? [];
  const words = (isVerb(command) ? undefined : FIRMWARE_STATUSES[status ?? 0]?.[0]) ?? errnoWords;
  const advice = isVerb(command) ? verbAdvice(fields) : firmwareAdvice(fields);
  const causes = knownCommandCauses
    .filter((row) => row.command === command && row.syndrome === syndrome && (row.status ?? status) === status)
    // An errno has many causes, and a syndrome far fewer.
    .map(({ text, certainty, source }): Cause => ({ text, certainty, match: syndrome ? 'exact' : 'partial', source }));
  const lookAt = describeSuspect(advice.suspect, hosts);
  return { status: `${command} failed${words ? `: ${words}` : ''}`, verbsStatus: name, ...advice, lookAt, causes };
}
