/** The type of the action that a marked assign reports. Its `params` is a {@link MarkedAssign}. */
export const ASSIGN_MARK = 'hawser.assign';

export interface MarkedAssign {
  readonly type: string;
  readonly params: unknown;
}

/** How XState runs its own actions: `resolve` at once, and then `execute` with what that returned. */
interface BuiltIn {
  readonly type?: string;
  resolve(
    ...args: [scope: unknown, snapshot: unknown, args: unknown, params: unknown, self: unknown]
  ): unknown[];
}

/** An assign that reports its name when it runs, as XState's does not. Any other action stays as it is. */
export function markAssign<T>(name: string, action: T): T {
  const builtIn = Object(action) as BuiltIn;
  if (builtIn.type !== 'xstate.assign') return action;
  const resolve: BuiltIn['resolve'] = (scope, snapshot, args, params) => [
    builtIn.resolve(scope, snapshot, args, params, builtIn)[0],
    { type: name, params } satisfies MarkedAssign,
  ];
  return Object.assign(() => {}, action, { type: ASSIGN_MARK, resolve, execute() {} });
}
