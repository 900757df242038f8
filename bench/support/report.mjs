import { readFileSync, writeFileSync } from 'node:fs';
import { availableParallelism, cpus } from 'node:os';

const [USERS_PAGE, CONTRIBUTORS_PAGE] = ['performance.md', 'contributing/benchmarks.md'].map(
  (page) => new URL(`../../docs/${page}`, import.meta.url),
);
const DOCS_TABLE = /<!-- bench:start -->.*?<!-- bench:end -->/gs;

const figure = (value) => value.toLocaleString('en-US', { maximumSignificantDigits: 3 });
const spread = ({ p10, p90 }) => `${figure(p10)} to ${figure(p90)}`;
const ratioText = ({ ratio }) => (ratio === undefined ? '' : ratio.toFixed(ratio < 0.2 ? 3 : 2));

function targetText({ target, met }) {
  if (!target) return '';
  const verdict = met === undefined ? '' : `: ${met ? 'met' : 'MISSED'}`;
  return `at most ${figure(target.atMost)}${verdict}`;
}

export function describeMachine() {
  return `${cpus()[0]?.model ?? process.arch}, ${availableParallelism()} cores, Node ${process.versions.node}`;
}

function textRows(result) {
  if (result.failure) return [[result.name, `FAILED: ${result.failure}`]];
  const sideRow = (side) => ['', side.label, figure(side.median), spread(side)];
  return [
    [result.name, `${result.work}, ${result.unit}`],
    [...sideRow(result.ours), ratioText(result), targetText(result)],
    ...[result.peer, ...result.others].filter(Boolean).map(sideRow),
  ];
}

export function textTable(results) {
  const rows = [['case', '', 'median', 'p10 to p90', 'ratio', 'target'], ...results.flatMap(textRows)];
  // A case's heading may run on over the columns.
  const figureRows = rows.filter((row) => row.length > 2);
  const widths = rows[0].map((_, column) =>
    Math.max(...(column === 0 ? rows : figureRows).map((row) => row[column]?.length ?? 0)),
  );
  const line = (row) => row.map((cell, column) => cell.padEnd(widths[column])).join('  ');
  return rows.map((row) => line(row).trimEnd()).join('\n');
}

function markdownRow(result) {
  const side = (one) => `${figure(one.median)} (${spread(one)})`;
  const named = (one) => `${one.label.replaceAll('*', '\\*')}: ${side(one)}`;
  const peers = [result.peer, ...result.others].filter(Boolean).map(named);
  const cells = [
    `\`${result.name}\``,
    `${result.work}, ${result.unit}`,
    side(result.ours),
    peers.join('<br>'),
    ratioText(result),
    targetText(result).replace('MISSED', 'missed'),
  ];
  return `| ${cells.join(' | ')} |`;
}

/** Replaces these cases' rows on whichever page has them. A new case goes to the contributors' page. */
export function updateDocs(results) {
  const fresh = new Map(results.map((result) => [result.name, markdownRow(result)]));
  const take = (row, name) => {
    const replacement = fresh.get(name) ?? row;
    fresh.delete(name);
    return replacement;
  };
  const rewritten = (page) =>
    readFileSync(page, 'utf8').replace(DOCS_TABLE, (table) => table.replace(/^\| `([\w-]+)`.*/gm, take));
  writeFileSync(USERS_PAGE, rewritten(USERS_PAGE));
  const page = rewritten(CONTRIBUTORS_PAGE).replace(/^Measured on: .*/m, `Measured on: ${describeMachine()}.`);
  writeFileSync(
    CONTRIBUTORS_PAGE,
    page.replace('<!-- bench:end -->', (end) => [...fresh.values(), end].join('\n')),
  );
}
