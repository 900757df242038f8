// npm's install script. It never fails the install: encoding, decoding and checking need nothing native.
import { existsSync } from 'node:fs';

// A checkout builds its native parts in `npm start` and `npm test`.
const isCheckout = existsSync(new URL('../src', import.meta.url));

if (process.platform === 'linux' && !isCheckout) {
  const { buildNative } = await import('../dist/setup/build.js');
  await buildNative({ report: (message) => console.error(`wqekit: ${message}`) }).catch((error) => {
    console.error(`wqekit: devices will not work yet: ${error.message}`);
  });
}
