// The rows of a series, and changes to the last request. The hot methods are shaped for V8 as those of rows.ts are.
import { integer, MAX_I32, safeInteger } from '../../base/values.js';
import { RowKind, type TAG_FLAGS_SHIFT } from '../records/queue.js';
import { type Columns, fitsColumns, lastInColumns, writeColumns } from './columns.js';
import type { BufferRow, ColumnsRow, RequestRow, SeriesRow } from './rows.generated.js';
import { Rows } from './rows.js';
import type { TableSpan } from './spans.js';

/** What the requests of a series share. */
export interface SeriesModel {
  /** Below NO_REQUEST, and different for each series. */
  readonly number: number;
  readonly opcode: number;
  readonly remote: TableSpan;
  readonly local: TableSpan;
}

const ROW = 4;
const NO_REQUEST = -1;

export abstract class SeriesRows extends Rows {
  private seriesStart = 0;
  private seriesInColumns: SeriesModel | undefined;

  /** @internal Writes the model that the series' rows follow. */
  protected openSeries(series: SeriesModel): void {
    const { remoteTable, remoteSlot } = series.remote;
    const { localTable, localSlot } = series.local;
    const at = this.end & 0x3f_ffff;
    const { words } = this;
    if (remoteTable !== this.tableId || localTable !== remoteTable || at >= this.limit) {
      this.rareOpenSeries(series);
      return;
    }
    words[at] = 0x7c satisfies typeof RowKind.series;
    words[at + 4] = remoteSlot | series.opcode;
    words[at + 8] = localSlot | (0x80 satisfies typeof RowKind.data);
    this.end = this.seriesStart = at + 12;
    this.current = series.number;
  }

  /** @internal */
  addToSeries(series: SeriesModel, remoteOffset: number, offset: number, length: number, id: number): void {
    const at = this.end & 0x3f_ffff;
    const { words } = this;
    if (
      (remoteOffset | 0) !== remoteOffset ||
      (offset | 0) !== offset ||
      (length | 0) !== length ||
      (id | 0) !== id ||
      (remoteOffset | offset | id) < 0 ||
      length <= 0 ||
      this.current !== series.number ||
      at >= this.limit
    ) {
      this.rareAddToSeries(series, remoteOffset, offset, length, id);
      return;
    }
    words[at] = length | -0x8000_0000;
    words[at + (1 satisfies SeriesRow['id'])] = id;
    words[at + (2 satisfies SeriesRow['remoteOffset'])] = remoteOffset;
    words[at + (3 satisfies SeriesRow['offset'])] = offset;
    this.end = at + 4;
  }

  /** @internal Adds all of them or none. */
  addManyToSeries(series: SeriesModel, columns: Columns): void {
    if (!fitsColumns(columns)) {
      this.addOneByOne(series, columns);
      return;
    }
    const room = 3 * columns.count + 8 * ROW;
    if (this.current !== series.number) {
      // A batch that is too full must refuse before anything changes.
      this.reserve(room + 3 * ROW);
      this.openSeries(series);
    }
    this.reserve(room);
    const at = this.end;
    this.end = writeColumns(this.memory.unsignedWords, at, columns);
    this.current = at;
    this.seriesInColumns = series;
  }

  /** @internal Of the request that calls add to. */
  protected currentOpcode(): number {
    const at = this.currentRow();
    if (((this.words[at] as number) & 0xff) === RowKind.columns) this.leaveColumns(this.seriesInColumns as SeriesModel);
    return (this.words[this.current] as number) & 0xff;
  }

  /** @internal Sets bits of fm_ce_se. */
  protected flag(bits: number): this {
    const at = this.currentRow();
    (this.words[at] as number) |= bits << (8 satisfies typeof TAG_FLAGS_SHIFT);
    return this;
  }

  /** @internal Changes the request to an opcode that has a use for `imm`. */
  protected recode(opcode: number, name: string, imm: number): this {
    const { words, current } = this;
    words[current + (3 satisfies RequestRow['imm'])] = integer(name, imm);
    words[current] = ((words[current] as number) & ~0xff) | opcode;
    return this;
  }

  private currentRow(): number {
    if (this.current < 0) this.leaveSeries();
    return this.current;
  }

  private rareOpenSeries(series: SeriesModel): void {
    this.spans.enlistRemote(series.remote);
    this.spans.enlistLocal(series.local);
    this.reserve(3 * ROW);
    this.openSeries(series);
  }

  private rareAddToSeries(series: SeriesModel, remoteOffset: number, offset: number, length: number, id: number): void {
    const { opcode, remote, local } = series;
    const [, remoteRest] = this.within31Bits(remote, remoteOffset);
    const [, localRest] = this.within31Bits(local, offset);
    const isEmpty = integer("a buffer's length", length, 0, MAX_I32) === 0;
    if (safeInteger('id', id) > MAX_I32 || isEmpty || remoteRest !== remoteOffset || localRest !== offset) {
      this.startRemote(opcode, remote, remoteOffset, id).addPointer(local, offset, length);
      return;
    }
    if (this.current !== series.number) this.openSeries(series);
    this.reserve(ROW);
    this.addToSeries(series, remoteOffset, offset, length, id);
  }

  private addOneByOne(series: SeriesModel, columns: Columns): void {
    const { count, firstId, remoteOffsets, remoteOffset, remoteStride, offsets, offset, stride, lengths, length } =
      columns;
    const { end, current, seriesStart } = this;
    try {
      for (let at = 0; at < count; at++) {
        const remote = remoteOffsets?.[at] ?? remoteOffset + at * remoteStride;
        this.addToSeries(series, remote, offsets?.[at] ?? offset + at * stride, lengths?.[at] ?? length, firstId + at);
      }
    } catch (error) {
      Object.assign(this, { end, current, seriesStart });
      throw error;
    }
  }

  /** Columns have room for their last request's flags but not for its `imm`, so it becomes a request of its own. */
  private leaveColumns({ opcode, remote, local }: SeriesModel): void {
    const at = this.current;
    const [remoteOffset, offset, length, id] = lastInColumns(this.memory.unsignedWords, at);
    integer("a buffer's length", length, 0, MAX_I32);
    const flags = (this.words[at] as number) & 0xff00;
    const { words, current } = this.startRemote(opcode, remote, remoteOffset, id).addPointer(local, offset, length);
    (words[current] as number) |= flags;
    (words[at] as number) ^= flags;
    (words[at + (2 satisfies ColumnsRow['count'])] as number)--;
  }

  /** A series' row has no room for flags, so the last one becomes a request of its own. */
  private leaveSeries(): void {
    if (this.current === NO_REQUEST || this.end === this.seriesStart)
      throw new TypeError('start a request with send(), write(), read() or an atomic first');
    this.reserve(ROW);
    const { words, end, seriesStart } = this;
    const at = end - ROW;
    words[end] = words[seriesStart - ROW] as number;
    words[end + (1 satisfies BufferRow['length'])] = (words[at] as number) & 0x7fff_ffff;
    words[end + (2 satisfies BufferRow['offset'])] = words[at + (3 satisfies SeriesRow['offset'])] as number;
    words[at] = words[seriesStart - 2 * ROW] as number;
    this.current = at;
    this.end = end + ROW;
  }
}
