// Describes what a built package promises, as a map from each public path to the kinds of value that it may hold:
// "wqekit:Device.loopback(0).depth" holds "number" and "undefined".
// To pin a new release: node test/slow/release/surface.mjs > test/slow/release/fixtures/NAME.json
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { API, SymbolFlags, TypeFlags } from 'typescript/sync';

const MAX_DEPTH = 7;

function entryPoints(root) {
  const { exports } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
  return Object.entries(exports)
    .filter(([, target]) => target.types)
    .map(([name, target]) => [join('wqekit', name), join(root, target.types)]);
}

const isOurs = (symbol) => symbol?.declarations.some(({ path }) => !path.includes('/node_modules/'));

/** Every export with its members. A type that `isNamed` is described once, and elsewhere stands as its name. */
function describeTypes(root, isNamed, add) {
  const api = new API({ cwd: root });
  const entries = entryPoints(root);
  const options = { strict: true, types: ['node'] };
  const program = api.createProgram(
    entries.map(([, file]) => file),
    options,
  );
  const { checker } = program.getProject();
  const names = new Map();

  function describe(path, type, above, isRoot) {
    if (type.isUnionType()) return void type.getTypes().map((member) => describe(path, member, above));
    if (!isRoot && names.has(type.id)) return add(path, names.get(type.id));
    if (!type.isObjectType() && !type.isIntersectionType()) {
      return add(path, type.flags & TypeFlags.TypeParameter ? 'generic' : checker.typeToString(type));
    }
    if (above.includes(type.id) || above.length > MAX_DEPTH) return add(path, 'object');
    const inner = (step, member) => describe(path + step, member, [...above, type.id]);
    const symbol = type.getSymbol();
    if (checker.isTupleType(type) || (symbol && !symbol.name.startsWith('__') && !isOurs(symbol))) {
      add(path, symbol?.name.replace('Readonly', '') ?? 'Array');
      if (type.isTypeReference()) for (const argument of checker.getTypeArguments(type)) inner('[]', argument);
      return;
    }
    add(path, 'object');
    for (const signature of [...type.getCallSignatures(), ...type.getConstructSignatures()]) {
      for (const [at, parameter] of signature.getParameters().entries()) {
        inner(`(${at})`, checker.getTypeOfSymbol(parameter));
      }
      inner('()', signature.getReturnType());
    }
    for (const member of checker.getPropertiesOfType(type)) {
      // A private member is declared with no type, and no public one is `any`.
      const isPrivate = member.name.includes('#') || checker.getTypeOfSymbol(member).flags & TypeFlags.Any;
      const isPublic = !isPrivate && member.name !== 'prototype';
      const isInherited = member.declarations.length > 0 && !isOurs(member);
      if (isPublic && !isInherited) inner(`.${member.name.replace(/@\d+$/, '')}`, checker.getTypeOfSymbol(member));
    }
  }

  const exported = new Map();
  for (const [entry, file] of entries) {
    for (const alias of checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(file)))) {
      const symbol = alias.flags & SymbolFlags.Alias ? checker.getAliasedSymbol(alias) : alias;
      add(`${entry}:${alias.name}`, 'export');
      if (!exported.has(symbol.id)) exported.set(symbol.id, { path: `${entry}:${alias.name}`, symbol });
    }
  }
  const declaresType = ({ symbol }) => symbol.flags & SymbolFlags.Type;
  for (const { path, symbol } of [...exported.values()].filter(declaresType)) {
    const type = checker.getDeclaredTypeOfSymbol(symbol);
    if (isNamed(path) && type.isClassOrInterface()) names.set(type.id, path);
  }
  for (const { path, symbol } of exported.values()) {
    if (declaresType({ symbol })) describe(path, checker.getDeclaredTypeOfSymbol(symbol), [], true);
    if (symbol.flags & SymbolFlags.Value) describe(`typeof ${path}`, checker.getTypeOfSymbol(symbol), [], true);
  }
  api.close();
}

async function describeValues(root, add) {
  for (const [entry, file] of entryPoints(root)) {
    if (entry === 'wqekit/vitest') continue;
    const values = await import(file.replace(/\.d\.ts$/, '.js'));
    for (const name of Object.keys(values)) add(`import ${entry}`, name);
  }
}

function describeCommands(root, add) {
  const cli = (...args) =>
    execFileSync(process.execPath, [join(root, 'dist/cli/launcher.cjs'), ...args], { encoding: 'utf8' });
  (function describe(words) {
    const help = cli(...words, '--help');
    for (const [, flags] of help.matchAll(/^ {2}(-[\w-]+(?:, -[\w-]+)?(?: [<[])?)/gm)) {
      add(['$ wqekit', ...words].join(' '), flags.replace(/ </, ' VALUE').replace(/ \[/, ' [VALUE]'));
    }
    const commands = help.split(/^Commands:$/m)[1]?.split('\n\n')[0] ?? '';
    for (const [, name] of commands.matchAll(/^ {2}([a-z]+)/gm)) if (name !== 'help') describe([...words, name]);
  })([]);
  for (const line of cli('rules', '--json').trim().split('\n')) add('rules', JSON.parse(line).name);
}

/** `pinned` is an earlier surface. Types exported since then are spelt out, as they were in it. */
export async function surfaceOf(root, pinned) {
  const surface = new Map();
  const add = (path, kind) => void surface.set(path, (surface.get(path) ?? new Set()).add(kind));
  describeTypes(root, (path) => !pinned || path in pinned, add);
  await describeValues(root, add);
  describeCommands(root, add);
  return Object.fromEntries([...surface.keys()].sort().map((path) => [path, [...surface.get(path)].sort()]));
}

/** What a program written against `pinned` would miss in `current`. */
export function breaks(pinned, current) {
  const removed = Object.entries(pinned).flatMap(([path, kinds]) =>
    kinds.filter((kind) => !current[path]?.includes(kind)).map((kind) => `${path} has lost ${kind}`),
  );
  const isNewRequiredArgument = ([path, kinds]) =>
    !(path in pinned) && path.replace(/\(\d+\)$/, '()') in pinned && !kinds.includes('undefined');
  const required = Object.entries(current).filter(isNewRequiredArgument);
  return [...removed, ...required.map(([path]) => `${path} is a new required argument`)];
}

if (process.argv[1] === import.meta.filename) {
  const rows = Object.entries(await surfaceOf(resolve(process.argv[2] ?? '.')));
  console.log(`{\n${rows.map((row) => row.map((part) => JSON.stringify(part)).join(':')).join(',\n')}\n}`);
}
