// Only splits a file into lines and counts them: `split` by hand, which is Node's quickest way, or by `readline`.
import { once } from 'node:events';
import { createReadStream } from 'node:fs';
import { createInterface } from 'node:readline';

const [way, file] = process.argv.slice(2);
let count = 0;

if (way === 'readline') {
  const lines = createInterface({ input: createReadStream(file), crlfDelay: Number.POSITIVE_INFINITY });
  await once(
    lines.on('line', () => count++),
    'close',
  );
} else {
  let unfinished = '';
  for await (const text of createReadStream(file, 'utf8')) {
    const lines = (unfinished + text).split('\n');
    unfinished = lines.pop();
    count += lines.length;
  }
}
console.log(count);
