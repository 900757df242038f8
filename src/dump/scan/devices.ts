/** Which cards a log is about. Programs above verbs print the same words for all, with codes that mean other things. */

const EFA = String.raw`rdmap\d|efa_\d`;
export const OTHER_DEVICES: string = String.raw`mlx4|mthca|bnxt_re|irdma|hns_|hfi1|qedr|cxgb4|erdma|ionic_|xscale_|${EFA}|rxe_?\d|siw_?\d`;

const OTHER_DEVICE = new RegExp(String.raw`\b(?:${OTHER_DEVICES})\w*`, 'i');
const EFA_DEVICE = new RegExp(`^(?:${EFA})`, 'i');
export const ANY_DEVICE: RegExp = new RegExp(String.raw`\b(?:mlx5|${OTHER_DEVICES})`, 'gi');

export const otherDeviceIn = (text: string): string | undefined => OTHER_DEVICE.exec(text)?.[0];
export const isEfaDevice = (name: string): boolean => EFA_DEVICE.test(name);

export class Devices {
  #firstMlx5Line = Number.POSITIVE_INFINITY;
  #firstOther: { line: number; name: string } | undefined;

  note(text: string, line: number): void {
    if (this.hasMlx5By(line)) return;
    if (/\bmlx5/i.test(text)) this.#firstMlx5Line = line;
    const name = this.#firstOther ? undefined : otherDeviceIn(text);
    if (name) this.#firstOther = { line, name };
  }

  hasMlx5By(line: number): boolean {
    return this.#firstMlx5Line <= line;
  }

  /** The other vendor's card that a report is from: its own device, or the only kind that the log names by `line`. */
  otherCard(ownDevice: string | undefined, line: number): string | undefined {
    if (ownDevice && otherDeviceIn(ownDevice)) return ownDevice;
    const other = this.#firstOther;
    return other && other.line <= line && !this.hasMlx5By(line) ? other.name : undefined;
  }
}
