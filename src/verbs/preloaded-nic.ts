// Until the software NIC can be loaded in-process, it must be preloaded, and its frames cannot be read.
export const softwareNic = {
  load(_card: string): void {},
  captureFrames(_on: boolean): void {},
  takeFrames: (): Uint8Array[] => [],
};
