import { fromHex, toHex } from '../../base/hex.js';
import type { FuzzCase, Posting } from '../cases/case.js';

/** A case as files and messages hold it. */
export interface CaseJson extends Omit<FuzzCase, 'steps'> {
  readonly steps: readonly { readonly hex: string; readonly via: Posting }[];
}

export function caseToJson({ transport, receive, peer, blocksToRingEnd, steps }: FuzzCase): CaseJson {
  return {
    transport,
    receive,
    peer,
    blocksToRingEnd,
    steps: steps.map(({ bytes, via }) => ({ hex: toHex(bytes), via })),
  };
}

export function caseFromJson({ transport, receive, peer, blocksToRingEnd, steps }: CaseJson): FuzzCase {
  return {
    transport,
    steps: steps.map(({ hex, via }) => ({ bytes: fromHex(hex), via })),
    receive,
    peer,
    blocksToRingEnd,
  };
}
