/** The options of a turn's methods, and of merging messages into one turn. */

import { z } from 'zod';
import { strictOptions } from '../../core/options.ts';
import { nameSchema } from './limits.ts';

/** The options of `turn.sendTo`, which every other way to send has too. */
export interface SendToOptions {
  /** Names it as the target of `edit`, `delete` and `react`, and in its `undelivered` event. */
  name?: string | undefined;
  /** A `low` message lets other conversations' messages go first, as a broadcast should. Default `normal`. */
  priority?: 'normal' | 'low' | undefined;
  /** Ask the platform not to notify anyone. Default false. */
  silent?: boolean | undefined;
  /** Milliseconds after which the message, if still unsent, fails as `expired`. Default: never. */
  expiresInMs?: number | undefined;
}

/** The options of `turn.reply`. */
export interface ReplyOptions extends SendToOptions {
  /** Quote the message being answered, where the platform can. Default false. */
  quote?: boolean | undefined;
}

/** The options of `turn.stream`. */
export interface StreamOptions extends ReplyOptions {
  /** With `markdown`, each draft and the final text are rendered. Default `text`. */
  format?: 'text' | 'markdown' | undefined;
}

/** The options of `turn.send`. */
export interface SendOptions extends ReplyOptions {
  /**
   * Names this send within the turn. Default: its place among the turn's sends. Give one to a send
   * that only some runs make, such as a failure notice, so that it is not taken for another.
   */
  key?: string | undefined;
}

/** The options of `turn.forget`. */
export interface ForgetOptions {
  /** Also deletes the shared keys that begin with this. End it with a separator: `user/1/` spares `user/12/`. */
  sharedPrefix?: string | undefined;
}

/** It may be what is left until a deadline, and so below zero. */
export const spanMs = z.custom<number>(
  (value) => typeof value === 'number' && !Number.isNaN(value),
  'must be a number of milliseconds',
);

export const sendToShape = {
  silent: z.boolean().optional(),
  expiresInMs: spanMs.optional(),
  name: nameSchema.optional(),
  priority: z.enum(['normal', 'low']).optional(),
};
const replyShape = { quote: z.boolean().optional(), ...sendToShape };

export const sendToOptions = strictOptions(sendToShape);
export const replyOptions = strictOptions(replyShape);
export const streamOptions = strictOptions({
  ...replyShape,
  format: z.enum(['text', 'markdown']).optional(),
});
export const sendOptions = strictOptions({ ...replyShape, key: z.string().optional() });
export const nextControlOptions = strictOptions({ timeoutMs: spanMs.default(Infinity) });

/** Consecutive messages by one author in one conversation become one turn. */
export interface MergeOptions {
  /** The burst is over after this many milliseconds without a new message. 0 merges only what is waiting. */
  windowMs: number;
  /** The longest that its first message waits, in milliseconds. Default: ten windows. */
  maxWaitMs?: number | undefined;
  /** Up to 1000. Default 20. */
  maxMessages?: number | undefined;
}

export const mergeSchema = strictOptions({
  windowMs: z.number().nonnegative(),
  maxWaitMs: z.number().nonnegative().optional(),
  maxMessages: z.int().min(1).max(1000).default(20),
});

export type MergeSettings = z.output<typeof mergeSchema>;
