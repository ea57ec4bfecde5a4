import { sizeOfStatement, toStatement } from '../../core/sql.ts';
import type { TurnScope } from './scope.ts';

/** `turn.sql`. */
export function addStatement({ commit, output }: TurnScope, text: string, params: unknown): void {
  if (!output.accepts('sql')) return;
  const statement = toStatement('turn.sql', text, params);
  commit.count('turn.sql', sizeOfStatement(statement));
  commit.append('sql', statement);
}
