/** WebSocket subprotocols. Those that we offer may hold a token, so no message quotes them. */
import { ConnectionError } from '../core/connection/failure.ts';

const FATAL = { verdict: { kind: 'fatal' } } as const;

export const OFFER_PROTOCOL = 'If it needs a subprotocol, name that in "protocols".';

export const PROTOCOL_NAME = /^[\w!#$%&'*+.^`|~-]+$/;

/** Whether this is one name, or a list of distinct names. */
export function areProtocols(value: unknown): boolean {
  const names: unknown[] = Array.isArray(value) ? value : [value];
  return (
    new Set(names).size === names.length &&
    names.every((name) => typeof name === 'string' && PROTOCOL_NAME.test(name))
  );
}

export function checkProtocols(offered: string[]): void {
  if (areProtocols(offered)) return;
  throw new ConnectionError(
    'invalid_header',
    'The subprotocols cannot be sent.',
    'Give "protocols" distinct names, with no space or comma.',
    FATAL,
  );
}

/** What is wrong with the server's choice among those offered, if anything. */
export function wrongProtocol(
  host: string,
  offered: readonly string[],
  chosen: string | undefined,
): ConnectionError | undefined {
  if (chosen === undefined ? offered.length === 0 : offered.includes(chosen)) return undefined;
  const problem =
    chosen === undefined
      ? `${host} took none of the subprotocols that were offered.`
      : `${host} speaks the subprotocol ${JSON.stringify(chosen.slice(0, 80))}, which was not offered.`;
  const remedy =
    chosen === undefined ? 'Correct "protocols", or leave it out.' : 'Name it in "protocols".';
  return new ConnectionError('wrong_subprotocol', problem, remedy, FATAL);
}
