/** Compares the two ends of a connection. A setting matters only once traffic depends on it. */
import { type Finding, reportedFinding } from '../wqe/findings.js';
import type { EventOf } from './events.js';

type Queue = EventOf<'queue'>;

/** The card keeps a read limit as a power of two, and so takes 0 for 1. */
const roundedUp = (limit: number): number => 2 ** Math.ceil(Math.log2(Math.max(limit, 1)));

function mismatch(name: string, ours: number | undefined, theirs: number | undefined, { qpn }: Queue): Finding[] {
  if (ours === undefined || theirs === undefined || ours === theirs) return [];
  return [reportedFinding(name, { ours, theirs, peerQpn: qpn })];
}

/** For a sender's first WQE. Sequence numbers move on with traffic, so they compare only while both ends are new. */
export function checkSending(sender: Queue, peer: Queue, areBothNew: boolean): Finding[] {
  // A UC responder takes any number that starts a message.
  const comparesPsns = areBothNew && sender.transport !== 'uc';
  return [
    ...mismatch('mtu-mismatch', sender.pathMtu, peer.pathMtu, peer),
    ...(comparesPsns ? mismatch('psn-mismatch', sender.sqPsn, peer.rqPsn, peer) : []),
  ];
}

/** A DC initiator has many targets, which need only take packets as large as it sends. */
export function checkTarget({ pathMtu = 0 }: Queue, target: Queue): Finding[] {
  return pathMtu > (target.pathMtu ?? pathMtu) ? mismatch('mtu-mismatch', pathMtu, target.pathMtu, target) : [];
}

/** For its first READ or atomic. */
export function checkReading({ maxRdAtomic: ours }: Queue, peer: Queue): Finding[] {
  const theirs = peer.maxDestRdAtomic;
  if (ours === undefined || theirs === undefined) return [];
  return theirs === 0 || roundedUp(ours) > roundedUp(theirs)
    ? [reportedFinding('read-limit-mismatch', { ours, theirs, peerQpn: peer.qpn })]
    : [];
}
