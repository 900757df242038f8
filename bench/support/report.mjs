import { readFileSync, writeFileSync } from 'node:fs';
import { availableParallelism, cpus } from 'node:os';

const DOCS = new URL('../../docs/performance.md', import.meta.url);
const DOCS_TABLE = /(<!-- bench:start -->\n)(.*?)(<!-- bench:end -->)/s;
const DOCS_HEADER = ['| Case | Work | wqekit | Peer | Ratio | Target |', '|---|---|---|---|---|---|'];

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

/** Replaces the rows of these cases in the page's table, and keeps the rest. */
export function updateDocs(results) {
  const nameOf = (row) => row.split('`')[1];
  const rewrite = (_, start, table, end) => {
    const kept = table.split('\n').filter((row) => row.startsWith('| `'));
    const rows = new Map([...kept, ...results.map(markdownRow)].map((row) => [nameOf(row), row]));
    return `${start}${[`Measured on: ${describeMachine()}.`, '', ...DOCS_HEADER, ...rows.values()].join('\n')}\n${end}`;
  };
  writeFileSync(DOCS, readFileSync(DOCS, 'utf8').replace(DOCS_TABLE, rewrite));
}
