/** Erasing a conversation. */
import type { Effects, Erasure } from '../../core/effects.ts';
import { laneOf } from '../../core/lanes.ts';
import type { InboundMessage } from '../../core/message.ts';
import { parseOptions, strictOptions } from '../../core/options.ts';
import type { QueueAddress } from '../../core/queue.ts';
import type { ForgetOptions } from './options.ts';
import type { TurnScope } from './scope.ts';
import { keyTextSchema } from './shared.ts';

export const forgetShape = {
  sharedPrefix: keyTextSchema
    .min(1, 'must not be empty, which would erase all shared data')
    .optional(),
};
const forgetOptions = strictOptions(forgetShape);

export function toErasure(
  conversation: InboundMessage['conversation'],
  { sharedPrefix }: ForgetOptions,
): Erasure {
  const includesUnmarked = conversation.threadId === undefined;
  return {
    lane: laneOf(conversation),
    destination: conversation.id,
    includesUnmarked,
    sharedPrefix,
  };
}

/** `turn.forget`. */
export function forgetAtCommit(
  { origin, commit, output }: TurnScope,
  options: ForgetOptions = {},
): void {
  if (!output.accepts('forget')) return;
  const given = parseOptions('turn.forget', forgetOptions, options);
  const erasure = { ...toErasure(output.place.conversation!, given), keepPrefix: `${origin.key}.` };
  commit.add(() => ({ forget: erasure }));
}

/** The store erases first and then writes, so a turn that forgets must not write what it is to erase. */
export function withoutErased(effects: Effects, inbox: QueueAddress): Effects {
  const { laneState: _state, timers: _timers, rows, shared, ...rest } = effects;
  const { lane, sharedPrefix } = effects.forget!;
  const isOwnInbox = ({ channel, accountId, direction }: QueueAddress): boolean =>
    channel === inbox.channel && accountId === inbox.accountId && direction === 'in';
  return {
    ...rest,
    rows: rows?.filter(
      ({ address, row }) => !(isOwnInbox(address) && `${row.lane}/`.startsWith(`${lane}/`)),
    ),
    shared: shared && {
      reads: shared.reads,
      writes: shared.writes.filter(({ key }) => !sharedPrefix || !key.startsWith(sharedPrefix)),
    },
  };
}
