/** A Babel plugin that does to a source file what the user's bundler would. */

interface Node {
  type: string;
  name?: string;
  value?: unknown;
  optional?: boolean | null;
  source?: Node | null;
  callee?: Node;
  arguments?: Node[];
  params?: Node[];
  object?: Node;
  property?: Node;
}

interface Path {
  node: Node;
  parent: Node;
  scope: { generateUid(name: string): string };
  getFunctionParent(): Path | null;
  replaceWith(node: Node): void;
  traverse(visitor: Record<string, (path: Path) => void>): void;
  unshiftContainer(key: 'body', node: Node): void;
}

interface Babel {
  template: { statement: { ast(code: string): Node } };
  types: { identifier(name: string): Node; assignmentPattern(left: Node, right: Node): Node };
}

export interface Rewrites {
  /** What to import in place of a specifier. */
  redirect(specifier: string): string;
  /** The value of `import.meta.env`. */
  env(): object;
}

export function rewritePlugin(rewrites: Rewrites): (babel: Babel) => object {
  function redirect(source: Node | null | undefined): void {
    if (source?.type === 'StringLiteral') source.value = rewrites.redirect(String(source.value));
  }

  return ({ template, types }) => ({
    visitor: {
      // All is done on entering the program, before jiti's own plugins have changed it.
      Program(program: Path): void {
        let envName: string | undefined;
        program.traverse({
          'ImportDeclaration|ExportDeclaration|ImportExpression': ({ node }) =>
            redirect(node.source),
          CallExpression({ node: { callee, arguments: given } }) {
            if (callee?.type === 'Import' || callee?.name === 'require') redirect(given?.[0]);
          },
          'MemberExpression|OptionalMemberExpression'(path) {
            const { object, property } = path.node;
            if (object?.type !== 'MetaProperty' || property?.name !== 'env') return;
            envName ??= program.scope.generateUid('env');
            path.replaceWith(types.identifier(envName));
          },
          // `(options?: T)` becomes `(options = undefined)`, so that a factory's length is 0.
          Function(path) {
            const { params = [] } = path.node;
            const isDeclared = /^(Program|Export|VariableDeclarator)/.test(path.parent.type);
            if (!params[0]?.optional || !isDeclared || path.getFunctionParent()) return;
            params[0].optional = null;
            params[0] = types.assignmentPattern(params[0], types.identifier('undefined'));
          },
        });
        if (envName === undefined) return;
        const declaration = `const ${envName} = { ...process.env, ...${JSON.stringify(rewrites.env())} };`;
        program.unshiftContainer('body', template.statement.ast(declaration));
      },
    },
  });
}
