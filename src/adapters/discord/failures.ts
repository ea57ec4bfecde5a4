/** What each way of losing the gateway means. */
import { GatewayCloseCodes } from 'discord-api-types/v10';
import { UnavailableError } from '../../adapter-kit/http-failure.ts';
import { PlatformRefusal } from '../../adapter-kit/refusals.ts';
import { ConnectionError } from '../../core/connection/failure.ts';
import type { ConnectionFailure, Verdict } from '../../core/connection/failure.ts';
import { TOKEN_REMEDY } from './client.ts';

const NO_SHARDS =
  'The bot is in so many servers that Discord requires shards, which this adapter does not open.';

const FATAL: Readonly<Record<number, string>> = {
  [GatewayCloseCodes.AuthenticationFailed]: `Discord refused the token. ${TOKEN_REMEDY}`,
  [GatewayCloseCodes.InvalidShard]: NO_SHARDS,
  [GatewayCloseCodes.ShardingRequired]: NO_SHARDS,
  [GatewayCloseCodes.InvalidAPIVersion]: 'Discord no longer serves version 10. Upgrade Hawser.',
  [GatewayCloseCodes.InvalidIntents]: 'Discord does not know one of the intents. Check "intents".',
  [GatewayCloseCodes.DisallowedIntents]:
    'Discord refused a privileged intent. Enable it under Privileged Gateway Intents on the Bot page, or take MessageContent, GuildMembers and GuildPresences out of "intents".',
};

const SESSION_ENDED: readonly number[] = [
  GatewayCloseCodes.NotAuthenticated,
  GatewayCloseCodes.InvalidSeq,
  GatewayCloseCodes.SessionTimedOut,
];

const NO_CLOSE_FRAME = 1006;

/** `wasResuming`: a resume had been asked for, and not yet granted. */
export function classify(
  { error, closeCode = NO_CLOSE_FRAME }: ConnectionFailure,
  wasResuming: boolean,
): Verdict | undefined {
  if (error instanceof PlatformRefusal && error.status === 401) return { kind: 'fatal' };
  if (error instanceof PlatformRefusal || error instanceof UnavailableError)
    return { kind: 'retry', afterMs: error.retryAfterMs };
  const message = FATAL[closeCode];
  if (message) return { kind: 'fatal', message };
  if (SESSION_ENDED.includes(closeCode)) return { kind: 'retry', resume: 'invalid' };
  if (wasResuming && closeCode !== NO_CLOSE_FRAME) return { kind: 'retry', resume: 'refused' };
  // The gateway takes its token in a frame, so a refused upgrade comes from a proxy, and may be temporary.
  return error instanceof ConnectionError && error.status ? { kind: 'retry' } : undefined;
}

export function askedToResume(wasResuming = false): ConnectionError {
  return new ConnectionError('reconnect_requested', 'Discord asked for a new connection.', '', {
    verdict: { kind: 'retry', resume: wasResuming ? 'refused' : undefined },
  });
}

export function sessionEnded(): ConnectionError {
  return new ConnectionError(
    'session_ended',
    'Discord ended the session, so what it had not yet delivered is lost, except messages within catchUpMs.',
    'A new one will be started.',
    { verdict: { kind: 'retry', resume: 'invalid' } },
  );
}

export function sessionLate(): ConnectionError {
  return new ConnectionError(
    'session_late',
    'Discord has not yet answered the login, which happens during its outages.',
    'The connection is kept for as long as its heartbeats are answered.',
  );
}

export function tooSoon(afterMs: number): ConnectionError {
  return new ConnectionError('identify_paced', 'Discord allows one new session in 5 s.', '', {
    verdict: { kind: 'retry', afterMs },
  });
}

export function quotaSpent(remaining: number, afterMs: number): ConnectionError {
  return new ConnectionError(
    'identify_quota',
    `Only ${remaining} of the day's new sessions are left, and Discord resets the token after the last, so this one waits ${Math.ceil(afterMs / 60_000)} min for the next day's.`,
    'Look for another program that keeps logging in with this token.',
    { verdict: { kind: 'retry', afterMs } },
  );
}
