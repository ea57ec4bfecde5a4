/**
 * Reads just enough of an application's statement to keep it from harming the store. This must come
 * before SQLite sees the text, since some pragmas take effect as soon as they are prepared.
 */
import { HawserError } from '../../core/errors.ts';

export interface StatementShape {
  parameters: number;
  /** False only if the statement certainly changes nothing. */
  mayWrite: boolean;
}

/** SQLite's tokens. Space and comments match outside the group. A doubled quote reads as two strings. */
const TOKEN =
  /[ \t-\r\uFEFF]+|--[^\n]*|\/\*[^]*?(?:\*\/|$)|('[^']*'?|"[^"]*"?|`[^`]*`?|\[[^\]]*\]?|\?\d*|[:@#]?[\w$\u0080-\uFFFF]+|[^])/g;

const ENDS_TRANSACTION = [
  'would begin or end a transaction, which only Hawser may do',
  'Leave it out: the statements of one turn already commit together.',
] as const;
const CHANGES_FILES = [
  "would change which files the store's connection uses",
  "Keep your tables in the store's file, or open the other file yourself.",
] as const;

/** By a statement's first word. */
const REFUSED: Record<string, readonly [reason: string, remedy: string]> = {
  BEGIN: ENDS_TRANSACTION,
  COMMIT: ENDS_TRANSACTION,
  END: ENDS_TRANSACTION,
  ROLLBACK: ENDS_TRANSACTION,
  SAVEPOINT: ENDS_TRANSACTION,
  RELEASE: ENDS_TRANSACTION,
  ATTACH: CHANGES_FILES,
  DETACH: CHANGES_FILES,
  VACUUM: ['cannot run inside a transaction', 'Run it with the sqlite3 program.'],
};

/** The pragmas whose argument says what to read. Any other's is a new setting. */
const READS_ARGUMENT =
  /^(TABLE_(X?INFO|LIST)|INDEX_(X?INFO|LIST)|FOREIGN_KEY_(LIST|CHECK)|(INTEGRITY|QUICK)_CHECK)$/;
const ACTS_WITHOUT_ARGUMENT = /^(WAL_CHECKPOINT|INCREMENTAL_VACUUM|OPTIMIZE)$/;

const READING = new Set(['SELECT', 'VALUES', 'PRAGMA']);
const WRITING = new Set(['INSERT', 'REPLACE', 'UPDATE', 'DELETE']);

export function sqlError(reason: string, remedy: string): HawserError {
  return new HawserError('sql_failed', reason, remedy);
}

/** The tokens of the one statement in `text`, in upper case. */
function tokensOf(text: string): string[] {
  const tokens: string[] = [];
  for (const [, token] of text.matchAll(TOKEN)) {
    if (token !== undefined && (token !== ';' || tokens.length > 0))
      tokens.push(token.toUpperCase());
  }
  while (tokens.at(-1) === ';') tokens.pop();
  if (tokens.length === 0) throw sqlError('The SQL holds no statement.', 'Give one statement.');

  // The statements in a trigger's body end in semicolons too, and `END` follows the last.
  const isTrigger = /^(EXPLAIN (QUERY PLAN )?)?CREATE (TEMP |TEMPORARY )?TRIGGER /.test(
    tokens.slice(0, 7).join(' '),
  );
  const isEnd = (token: string, n: number): boolean =>
    token === ';' && (!isTrigger || (tokens[n - 1] === 'END' && tokens[n - 2] === ';'));
  if (!tokens.some(isEnd)) return tokens;
  throw sqlError('The SQL holds more than one statement.', 'Make one call for each statement.');
}

function checkPragma(tokens: string[]): void {
  const [quoted = '', ...argument] = tokens.slice(tokens[2] === '.' ? 3 : 1);
  const name = quoted.replace(/['"`[\]]/g, '');
  if (argument.length > 0 ? READS_ARGUMENT.test(name) : !ACTS_WITHOUT_ARGUMENT.test(name)) return;
  throw sqlError(
    `PRAGMA ${name.toLowerCase()} is refused: it would change the store's connection or file.`,
    'Use pragmas only to read.',
  );
}

/** As SQLite numbers them: `?` is one more than the highest so far. */
function countParameters(tokens: string[]): number {
  let count = 0;
  for (const token of tokens) {
    if (token === '?') count += 1;
    else if (token.startsWith('?')) count = Math.max(count, Number(token.slice(1)));
    else if (/^[:@#$]./.test(token)) {
      throw sqlError(
        `The statement has a placeholder that begins with "${token[0]}".`,
        'On SQLite, write ? or ?1.',
      );
    }
  }
  return count;
}

/** Throws `sql_failed` for a statement that may not be run. */
export function checkStatement(text: string): StatementShape {
  const all = tokensOf(text);
  const tokens = all[0] === 'EXPLAIN' ? all.slice(all[1] === 'QUERY' ? 3 : 1) : all;
  const [verb = ''] = tokens;
  const refusal = REFUSED[verb];
  if (refusal) throw sqlError(`${verb} is refused: it ${refusal[0]}.`, refusal[1]);
  if (verb === 'PRAGMA') checkPragma(tokens);
  return {
    parameters: countParameters(tokens),
    mayWrite: verb === 'WITH' ? tokens.some((token) => WRITING.has(token)) : !READING.has(verb),
  };
}
