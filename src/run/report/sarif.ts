/** SARIF 2.1.0, which code-scanning tools show beside the source. */
import { relative } from 'node:path';
import { pathToFileURL } from 'node:url';
import { packageVersion } from '../../setup/paths.js';
import { rules } from '../../wqe/rules.js';
import { describePlace } from '../findings.js';
import type { Frame } from '../stacks/symbolizer.js';
import { type Outcome, titledStacks } from './outcome.js';
import type { Mistake } from './tally.js';

const SCHEMA = 'https://docs.oasis-open.org/sarif/sarif/v2.1.0/os/schemas/sarif-schema-2.1.0.json';

/** Brackets make links in a SARIF message, and braces make placeholders (sections 3.11.5 and 3.11.6). */
const plainText = (text: string): object => ({ text: text.replace(/[[\]\\]/g, '\\$&').replace(/[{}]/g, '$&$&') });

/** Code scanning finds a file only by its path from the repository's root, where CI runs. */
function uriOf(path: string): string {
  const fromHere = relative('.', path);
  return fromHere.startsWith('../') ? pathToFileURL(path).href : fromHere.split('/').map(encodeURIComponent).join('/');
}

function locationOf({ function: name, file, line, module, offset }: Frame): object {
  const physicalLocation = file
    ? { artifactLocation: { uri: uriOf(file) }, region: { startLine: line } }
    : { artifactLocation: { uri: uriOf(module) }, address: { relativeAddress: offset } };
  return { physicalLocation, logicalLocations: name ? [{ name, kind: 'function' }] : undefined };
}

function resultOf(mistake: Mistake): object {
  const { finding, stack, count } = mistake;
  const frame = stack?.frames.find(({ file }) => file !== undefined) ?? stack?.frames[0];
  // Code scanning refuses a result with no location at all.
  const program = { physicalLocation: { artifactLocation: { uri: encodeURIComponent(finding.program) } } };
  return {
    ruleId: finding.rule,
    level: finding.severity,
    message: plainText(`${describePlace(finding)}: ${finding.message}`),
    occurrenceCount: count,
    locations: [frame ? locationOf(frame) : program],
    stacks: titledStacks(mistake).map(([title, { thread, frames }]) => ({
      message: plainText(`${title} thread ${thread.id} (${thread.name})`),
      frames: frames.map((each) => ({ location: locationOf(each), module: each.module, threadId: thread.id })),
    })),
  };
}

export function sarifReport({ mistakes, command, problems, shortfall, wqes, suppressed }: Outcome): string {
  const broken = rules
    .filter(({ name }) => mistakes.some(({ finding }) => finding.rule === name))
    .map(({ name, summary, severity, source }) => ({
      id: name,
      shortDescription: plainText(summary),
      help: plainText(`${summary} Source: ${source}`),
      defaultConfiguration: { level: severity },
    }));
  const notes = [...problems, ...(shortfall ? [shortfall] : [])];
  const invocation = {
    arguments: command,
    executionSuccessful: notes.length === 0,
    toolExecutionNotifications: notes.map((note) => ({ level: 'error', message: plainText(note) })),
  };
  const run = {
    tool: { driver: { name: 'wqekit', version: packageVersion(), rules: broken } },
    invocations: [invocation],
    results: mistakes.map(resultOf),
    properties: { wqes, suppressed },
  };
  return `${JSON.stringify({ $schema: SCHEMA, version: '2.1.0', runs: [run] }, null, 2)}\n`;
}
