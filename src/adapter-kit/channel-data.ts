/** The `channelData` that means the same on every chat platform. */
import { z } from 'zod';
import { PlatformMessageRejectedError } from '../core/errors.ts';
import { describeUnknown, findBadKey } from '../core/options.ts';
import type { ButtonRows } from '../core/outbound.ts';

export interface ChatChannelData {
  /** Rows of buttons under the message. */
  readonly buttons?: ButtonRows;
  /** Lets mentions in the text notify people. Default false: they are inert. */
  readonly mentions?: boolean;
}

const label = z.string().min(1);
const button = z
  .object({ label, value: label.optional(), url: z.url({ protocol: /^https?$/ }).optional() })
  .refine(({ value, url }) => value !== undefined || url !== undefined, { path: ['value'] })
  .transform(({ label, value, url }) =>
    value === undefined ? { label, url: url! } : { label, value },
  );

const chatChannelData = z.looseObject({
  buttons: z.array(z.array(button)).optional(),
  mentions: z.boolean().optional(),
});

/**
 * Checks the shared keys and keeps the rest, which may be meant for another platform. A bad shape,
 * or a misspelling of a shared key or of one of `ownKeys`, is a final refusal of the send.
 *
 * So is `ephemeral`, unless `ownKeys` names it: to ignore it would show a private message to everyone.
 */
export function readChannelData(
  channelData: Record<string, unknown> = {},
  ...ownKeys: string[]
): ChatChannelData & Record<string, unknown> {
  const known = [...Object.keys(chatChannelData.shape), 'ephemeral', ...ownKeys];
  const bad = findBadKey(Object(channelData), known, 'similar');
  if (bad) {
    throw new PlatformMessageRejectedError(
      `channelData has the ${describeUnknown(bad.key, bad.advice)}`,
    );
  }
  if (Object(channelData).ephemeral && !ownKeys.includes('ephemeral')) {
    throw new PlatformMessageRejectedError(
      "This adapter does not honour channelData.ephemeral, so everyone would see the message. Send it to the user's private chat with turn.sendTo, or leave the key out.",
    );
  }
  const parsed = chatChannelData.safeParse(channelData);
  if (parsed.success) return parsed.data;
  const at = z.core.toDotPath(['channelData', ...(parsed.error.issues[0]?.path ?? [])]);
  throw new PlatformMessageRejectedError(
    `${at} has the wrong shape. Write { buttons: [[{ label, value }]], mentions: true }, with labels and values that are not empty.`,
  );
}
