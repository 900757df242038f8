// An AssemblyScript transform that reads the comment `// @inline` as that decorator.
// TypeScript's grammar allows no decorator on a function, so the formatter and linter could not parse the real one.
import { Node, NodeKind } from 'assemblyscript';
import { Transform } from 'assemblyscript/transform';

export default class InlineComments extends Transform {
  afterParse(parser) {
    for (const source of parser.sources.filter((candidate) => !candidate.isLibrary)) {
      for (const statement of source.statements) {
        const { range } = statement;
        if (statement.kind !== NodeKind.FunctionDeclaration) continue;
        if (!source.text.slice(0, range.start).trimEnd().endsWith('// @inline')) continue;
        statement.decorators = [Node.createDecorator(Node.createIdentifierExpression('inline', range), null, range)];
      }
    }
  }
}
