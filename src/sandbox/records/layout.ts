/** Records that TypeScript and the sandbox share. The generator turns each into an AssemblyScript class. */

export const WORD_BYTES = 4;

const scalarBytes = { u16: 2, u32: 4, usize: 4, u64: 8, v128: 16 } as const;
type Scalar = keyof typeof scalarBytes;

export interface RecordLayout<Member extends string> {
  readonly members: Readonly<Record<Member, Scalar>>;
  readonly offsets: Readonly<Record<Member, number>>;
  readonly size: number;
}

export function record<Member extends string>(members: Record<Member, Scalar>): RecordLayout<Member> {
  const offsets = {} as Record<Member, number>;
  let size = 0;
  for (const name of Object.keys(members) as Member[]) {
    const bytes = scalarBytes[members[name]];
    offsets[name] = Math.ceil(size / bytes) * bytes;
    size = offsets[name] + bytes;
  }
  return { members, offsets, size };
}

/** The places of a record's members in an Int32Array. */
export function wordIndexes<Member extends string>({ offsets }: RecordLayout<Member>): Record<Member, number> {
  const entries = Object.entries<number>(offsets).map(([name, offset]) => [name, offset / WORD_BYTES]);
  return Object.fromEntries(entries);
}
