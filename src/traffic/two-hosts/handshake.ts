// Each side proves that it knows the token, without sending it, before either names a buffer or a key.
import { createHmac, randomBytes, timingSafeEqual } from 'node:crypto';
import { InputError } from '../../base/errors.js';
import { PROTOCOL_VERSION } from './messages.js';
import type { Peer } from './peer.js';

const NONCE_BYTES = 32;
const TOKEN_BYTES = 16;

export function newToken(): string {
  return randomBytes(TOKEN_BYTES).toString('hex');
}

const newNonce = (): string => randomBytes(NONCE_BYTES).toString('hex');

function proofOf(token: string, side: 'listener' | 'connector', nonces: string): string {
  return createHmac('sha256', token).update(`wqekit-traffic ${side} ${nonces}`).digest('hex');
}

const isSame = (one: string, other: string): boolean => timingSafeEqual(Buffer.from(one), Buffer.from(other));

export async function admit(peer: Peer, token: string): Promise<void> {
  const ownNonce = newNonce();
  peer.send({ type: 'wqekit-traffic', version: PROTOCOL_VERSION, nonce: ownNonce });
  const { nonce, proof } = await peer.receive('proof');
  const nonces = ownNonce + nonce;
  if (!isSame(proof, proofOf(token, 'connector', nonces))) throw new InputError(`${peer.address} has the wrong token`);
  peer.send({ type: 'welcome', proof: proofOf(token, 'listener', nonces) });
}

export async function introduce(peer: Peer, token: string): Promise<void> {
  const { version, nonce } = await peer.receive('wqekit-traffic');
  if (version !== PROTOCOL_VERSION) {
    throw new InputError(
      `the listener has protocol ${version} and the connector ${PROTOCOL_VERSION}: use one release of wqekit`,
    );
  }
  const ownNonce = newNonce();
  const nonces = nonce + ownNonce;
  peer.send({ type: 'proof', nonce: ownNonce, proof: proofOf(token, 'connector', nonces) });
  const { proof } = await peer.receive('welcome');
  if (!isSame(proof, proofOf(token, 'listener', nonces))) throw new InputError('the listener does not know the token');
}
