// libefa passes the card's own status on as the vendor error. It means the same in every release, while the verbs
// status that it becomes does not.
const CAUSES: Readonly<Record<number, string>> = {
  1: 'the queue pair left the ready state before this request ran',
  2: 'the card reports an internal error on this queue pair',
  3: 'the card does not have this operation',
  4: "the address handle is closed, or is not in this queue pair's protection domain",
  5: "a local buffer's lkey is not registered, lacks a right, or does not cover the buffer",
  6: "the message is longer than its receive, the port's maxMessageSize (sends) or maxRdmaSize (reads and writes)",
  7: 'the rkey is not registered at the peer, lacks the right, or does not cover the remote range',
  8: 'the peer reset the connection',
  9: 'the peer has no ready queue pair with this number and qkey',
  10: 'the peer has no receive posted',
  11: "the peer's receive is too short for the message",
  12: 'the peer could not use its receive',
  13: 'the peer has stopped answering',
  14: "the peer's protection domain has no address handle for this sender, which reads and writes need",
  15: 'nothing has ever answered at this GID',
  18: 'the peer lacks a feature that this request needs',
};

export function efaCause(vendorError: number): string {
  return CAUSES[vendorError] ?? 'wqekit does not know this EFA status';
}
