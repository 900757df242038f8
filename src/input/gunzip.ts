import { InputError } from '../base/errors.js';

export const GZIP_MAGIC = [0x1f, 0x8b, 0x08];
/** Small writes bound the memory that one write can inflate to. */
const WRITE_BYTES = 16 * 1024;

export async function* gunzip(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  const { Inflate, Z_SYNC_FLUSH } = await import('pako');
  const output: Uint8Array[] = [];
  let member: InstanceType<typeof Inflate> | undefined;
  for await (const chunk of chunks) {
    for (let at = 0; at < chunk.length; at += WRITE_BYTES) {
      // Files joined with `cat` are one stream of several members.
      if (!member || member.ended) member = Object.assign(new Inflate(), { onData: output.push.bind(output) });
      const isSound = member.push(chunk.subarray(at, at + WRITE_BYTES), Z_SYNC_FLUSH);
      yield* output.splice(0);
      if (!isSound) throw new InputError(`the gzip data is damaged or cut off (${member.msg})`);
    }
  }
  if (!member?.ended) throw new InputError('the gzip data is damaged or cut off');
}
