/** WebSocket subprotocols. Those that we offer may hold a token, so no message quotes them. */
import { z } from 'zod';
import { ConnectionError } from '../core/connection/failure.ts';

const FATAL = { verdict: { kind: 'fatal' } } as const;

export const OFFER_PROTOCOL = 'If it needs a subprotocol, name that in "protocols".';

const name = z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/, 'must be one name, with no space or comma');

export const protocolsOption = z.union(
  [name, z.array(name).refine((all) => new Set(all).size === all.length, 'must name each once')],
  'must be a name with no space or comma, or a list of such names',
);

export function checkProtocols(offered: string[]): void {
  if (protocolsOption.safeParse(offered).success) return;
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
