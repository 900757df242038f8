// Measures one case and sends the result to bench/main.mjs.
import { measure } from './measure.mjs';

const [module, name, length] = process.argv.slice(2);
const { cases } = await import(module);
const chosen = cases.find((candidate) => candidate.name === name);
process.send(await measure(chosen, { short: length === 'short' }), () => process.disconnect());
