/** Finds the outbox of an account, in a runtime or a sender. */
import { z } from 'zod';
import { HawserError } from '../../core/errors.ts';
import { nonBlank, OptionsError } from '../../core/options.ts';
import type { MessageHooks } from '../sender/hooks.ts';
import { SEND_SERVICES, type Outbox, type SendServices } from '../sender/outbox.ts';

/** What these functions take as `runtime`: a runtime, or a sender from `createSender`. */
export interface ChannelRuntime {
  /** Hooks on everything that it sends. */
  readonly hooks: MessageHooks;
  /** @internal It is a function so that printing a runtime shows no credential. */
  readonly [SEND_SERVICES]: () => unknown;
}

/** One account on one channel. In a runtime, these are the adapter's id and the endpoint's name. */
export interface AccountParams {
  runtime: ChannelRuntime;
  channel: string;
  /** Default: the channel's only account, or else `default`. */
  accountId?: string | undefined;
}

/** The keys of `AccountParams`. `sendServicesOf` checks the runtime. */
export const accountShape = {
  runtime: z.unknown(),
  channel: nonBlank,
  accountId: nonBlank.optional(),
};

export function sendServicesOf(runtime: ChannelRuntime): SendServices {
  const sendServices = Object(runtime)[SEND_SERVICES]?.() as SendServices | undefined;
  if (sendServices) return sendServices;
  throw new OptionsError('"runtime" must be what createRuntime or createSender returned.');
}

export function findOutbox({ runtime, channel, accountId }: AccountParams): Outbox | undefined {
  const sendServices = sendServicesOf(runtime);
  const name = String(channel).trim().toLowerCase();
  const named = accountId ?? sendServices.ownAccountId;
  if (named !== undefined) sendServices.open?.(name, named);
  const outboxes = [...sendServices.outboxes].filter(
    ({ platform }) => platform.channel.toLowerCase() === name,
  );
  const accounts = new Set(outboxes.map(({ platform }) => platform.accountId));
  const wanted = named ?? (accounts.size === 1 ? [...accounts][0] : 'default');
  const own = outboxes.filter(({ platform }) => platform.accountId === wanted);
  return own.findLast((outbox) => outbox.isOnline()) ?? own[0];
}

export function noSuchAccount({ runtime, channel, accountId }: AccountParams): HawserError {
  const known = new Set(
    [...sendServicesOf(runtime).outboxes].map(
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

export function outboxOf(params: AccountParams): Outbox {
  const outbox = findOutbox(params);
  if (!outbox) throw noSuchAccount(params);
  return outbox;
}
