/** Finds and calls a function that makes a machine. */
import { types } from 'node:util';
import { parseExpression } from '@babel/parser';
import type { AnyStateMachine } from 'xstate';
import { isMachine } from '../charts/graph.ts';
import { HawserError, messageOf } from '../core/errors.ts';

export type Factory = () => unknown;

const FACTORY_NAME = /^(create|make|build|define|get)\w*Machine$|[mM]achineFactory$/;
/** The end of a callee, as written or as compiled: `(0, _xstate.createMachine)`. */
const MAKES_MACHINE = /(\bcreateMachine|\.provide)\)?$/;

function returnsMachine(source: string): boolean {
  const parsed = parseExpression(source, { errorRecovery: true });
  if (parsed.type !== 'FunctionExpression' && parsed.type !== 'ArrowFunctionExpression')
    return false;
  const statements = parsed.body.type === 'BlockStatement' ? parsed.body.body : [];
  const returned = statements.find((each) => each.type === 'ReturnStatement')?.argument;
  const variable = statements
    .flatMap((each) => (each.type === 'VariableDeclaration' ? each.declarations : []))
    .find(
      ({ id }) =>
        id.type === 'Identifier' && returned?.type === 'Identifier' && id.name === returned.name,
    );
  const result = variable?.init ?? returned ?? parsed.body;
  return (
    result.type === 'CallExpression' && MAKES_MACHINE.test(source.slice(0, result.callee.end!))
  );
}

/** Decides without calling it, since an export may as well be a component or `main`. */
export function looksLikeFactory(name: string, factory: Factory): boolean {
  if (FACTORY_NAME.test(name) || FACTORY_NAME.test(factory.name)) return true;
  try {
    return returnsMachine(String(factory));
  } catch {
    // A method, or a bound or native function, has no source that parses alone.
    return false;
  }
}

export function callFactory(specifier: string, name: string, factory: Factory): AnyStateMachine {
  const callee = name === 'default' ? 'create' : name;
  function refuse(problem: string, call: string, cause?: unknown): HawserError {
    const subject = name === 'default' ? 'The default export' : `"${name}"`;
    return new HawserError(
      'factory_failed',
      `${subject} of ${specifier} ${problem}.`,
      `Export the machine from this file or another: export const machine = ${call};`,
      { cause },
    );
  }

  if (factory.length > 0) throw refuse('needs arguments', `${callee}(…)`);
  if (types.isAsyncFunction(factory)) throw refuse('is async', `await ${callee}()`);
  let made: unknown;
  try {
    made = factory();
  } catch (error) {
    const reason = messageOf(error).replace(/\.$/, '');
    throw refuse(`threw when called with no arguments: ${reason}`, `${callee}(…)`, error);
  }
  if (isMachine(made)) return made;
  if (!types.isPromise(made)) throw refuse('returns no XState 5 machine', 'createMachine(…)');
  made.catch(() => {});
  throw refuse('is async', `await ${callee}()`);
}
