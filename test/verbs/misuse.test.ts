import { testEveryMisuse } from './misuse.js';

await testEveryMisuse();
