import { beforeAll } from 'vitest';
import { sanitizerEnv } from '../../support/native.js';
import { testEveryMisuse } from '../../verbs/misuse.js';

let environment: Record<string, string>;

beforeAll(async () => {
  environment = await sanitizerEnv('address');
});

await testEveryMisuse(() => environment);
