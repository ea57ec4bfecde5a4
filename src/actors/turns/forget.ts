/** Erasing a conversation. */
import type { Effects, Erasure } from '../../core/effects.ts';
import { laneOf } from '../../core/lanes.ts';
import type { InboundMessage } from '../../core/message.ts';
import { OptionsError, parseOptions, strictOptions } from '../../core/options.ts';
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

/** `turn.forget`. Returns what the turn is to erase, with the `earlier` calls' part in that. */
export function forgetAtCommit(
  { origin, commit, output }: TurnScope,
  earlier: Erasure | undefined,
  options: ForgetOptions = {},
): Erasure | undefined {
  if (!output.accepts('forget')) return earlier;
  const { sharedPrefix = earlier?.sharedPrefix } = parseOptions(
    'turn.forget',
    forgetOptions,
    options,
  );
  if (sharedPrefix !== (earlier?.sharedPrefix ?? sharedPrefix)) {
    throw new OptionsError(
      'turn.forget: a turn can erase only one sharedPrefix. Remove the other keys with turn.shared.delete.',
    );
  }
  const erasure = {
    ...toErasure(output.place.conversation!, { sharedPrefix }),
    keepPrefix: `${origin.key}.`,
  };
  commit.forgets = true;
  commit.erasesShared = sharedPrefix !== undefined;
  commit.add(() => ({ forget: erasure }));
  return erasure;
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
