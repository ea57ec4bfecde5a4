/** The `channelData` that means the same on every chat platform. */
import { z } from 'zod';
import { PlatformMessageRejectedError } from '../core/errors.ts';
import { describeUnknown, findBadKey } from '../core/options.ts';

export interface Button {
  readonly label: string;
  /** A press arrives as a control event with this as its `text`. */
  readonly value: string;
}

export interface ChatChannelData {
  /** Rows of buttons under the message. */
  readonly buttons?: readonly (readonly Button[])[];
  /** Lets mentions in the text notify people. Default false: they are inert. */
  readonly mentions?: boolean;
}

const chatChannelData = z.looseObject({
  buttons: z
    .array(z.array(z.object({ label: z.string().min(1), value: z.string().min(1) })))
    .optional(),
  mentions: z.boolean().optional(),
});

/**
 * Checks the shared keys and keeps the rest, which may be meant for another platform. A bad shape,
 * or a misspelling of a shared key or of one of `ownKeys`, is a final refusal of the send.
 */
export function readChannelData(
  channelData: Record<string, unknown> = {},
  ...ownKeys: string[]
): ChatChannelData & Record<string, unknown> {
  const known = [...Object.keys(chatChannelData.shape), ...ownKeys];
  const bad = findBadKey(Object(channelData), known, 'similar');
  if (bad) {
    throw new PlatformMessageRejectedError(
      `channelData has the ${describeUnknown(bad.key, bad.advice)}`,
    );
  }
  const parsed = chatChannelData.safeParse(channelData);
  if (parsed.success) return parsed.data;
  const at = z.core.toDotPath(['channelData', ...(parsed.error.issues[0]?.path ?? [])]);
  throw new PlatformMessageRejectedError(
    `${at} has the wrong shape. Write { buttons: [[{ label, value }]], mentions: true }, with labels and values that are not empty.`,
  );
}
