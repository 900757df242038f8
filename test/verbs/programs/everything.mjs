import { importDevice, wqe } from 'wqekit';

/** One object of every kind on `device`, by name. */
export function makeEverything(device) {
  const pd = device.allocPd();
  const channel = device.createChannel();
  const cq = device.createCq({ size: 16, channel });
  const xrcd = device.openXrcd();
  const srq = pd.createSrq({ maxWr: 2 });
  const dm = device.allocDm(64);
  const mr = pd.allocMr(64, { access: ['localWrite', 'remoteWrite', 'bindWindow'] });
  const qpOf = (transport, more) => pd.createQp({ transport, sendCq: cq, maxSendWr: 4, maxRecvWr: 2, ...more });
  const importer = importDevice(device.export());
  const importedPd = importer.importPd(pd.export());
  return {
    ...{ device, pd, channel, cq, xrcd, srq, dm, mr, importer, importedPd },
    importedMr: importedPd.importMr(mr.export()),
    importedDm: importer.importDm(dm.export()),
    dmMr: pd.registerDm(dm),
    window: pd.allocWindow(),
    key: pd.createIndirectKey(),
    ah: pd.createAh({ lid: device.queryPort().lid }),
    xrcSrq: pd.createSrq({ maxWr: 2, xrcd, cq }),
    rc: qpOf('rc', { operations: ['send', 'write', 'bindWindow', 'memcpy', 'keyList'], scatterToCqe: true }),
    uc: qpOf('uc'),
    ud: qpOf('ud', { srq }),
    xrc: qpOf('xrc'),
    xrcTarget: qpOf('xrc-target', { xrcd }),
    dci: qpOf('dci'),
    dct: qpOf('dct', { srq }),
    eth: qpOf('eth'),
  };
}

/** Leaves requests in flight on them. */
export function startTraffic({ rc, mr, dmMr, window }) {
  rc.connect(rc.address());
  rc.postRecv([mr]);
  rc.post([
    { op: 'bindWindow', window, region: mr, access: ['remoteWrite'] },
    wqe.write({ qpn: rc.number, data: [dmMr], remote: mr, fence: true }),
    { op: 'send', data: [mr.range(0, 8)], signaled: true },
  ]);
}
