import { z } from 'zod';
import { HawserError } from '../../core/errors.ts';
import { nonBlank, OptionsError } from '../../core/options.ts';
import type { MessageHooks } from '../sender/hooks.ts';
import { SWITCHBOARD, type Outlet, type Switchboard } from '../sender/outlet.ts';

/** What these functions take as `runtime`: a runtime, or a sender from `createSender`. */
export interface ChannelRuntime {
  /** Hooks on everything that it sends. */
  readonly hooks: MessageHooks;
  /** @internal It is a function so that printing a runtime shows no credential. */
  readonly [SWITCHBOARD]: () => unknown;
}

/** One account on one channel. In a runtime, these are the adapter's id and the endpoint's name. */
export interface AccountParams {
  runtime: ChannelRuntime;
  channel: string;
  /** Default: the channel's only account, or else `default`. */
  accountId?: string | undefined;
}

/** The keys of `AccountParams`. `switchboardOf` checks the runtime. */
export const accountShape = {
  runtime: z.unknown(),
  channel: nonBlank,
  accountId: nonBlank.optional(),
};

export function switchboardOf(runtime: ChannelRuntime): Switchboard {
  const switchboard = Object(runtime)[SWITCHBOARD]?.() as Switchboard | undefined;
  if (switchboard) return switchboard;
  throw new OptionsError('"runtime" must be what createRuntime or createSender returned.');
}

export function findOutlet({ runtime, channel, accountId }: AccountParams): Outlet | undefined {
  const switchboard = switchboardOf(runtime);
  const name = String(channel).trim().toLowerCase();
  const named = accountId ?? switchboard.ownAccountId;
  if (named !== undefined) switchboard.open?.(name, named);
  const outlets = [...switchboard.outlets].filter(
    ({ platform }) => platform.channel.toLowerCase() === name,
  );
  const accounts = new Set(outlets.map(({ platform }) => platform.accountId));
  const wanted = named ?? (accounts.size === 1 ? [...accounts][0] : 'default');
  const own = outlets.filter(({ platform }) => platform.accountId === wanted);
  return own.findLast((outlet) => outlet.isOnline()) ?? own[0];
}

export function noSuchAccount({ runtime, channel, accountId }: AccountParams): HawserError {
  const known = new Set(
    [...switchboardOf(runtime).outlets].map(
      ({ platform }) => `${platform.channel}~${platform.accountId}`,
    ),
  );
  return new HawserError(
    'unknown_account',
    `Nothing is running that sends for ${JSON.stringify(`${channel}~${accountId ?? 'default'}`)}.`,
    known.size > 0
      ? `Use one of: ${[...known].slice(0, 20).join(', ')}.`
      : 'Send after start and before stop.',
  );
}

export function outletOf(params: AccountParams): Outlet {
  const outlet = findOutlet(params);
  if (!outlet) throw noSuchAccount(params);
  return outlet;
}
