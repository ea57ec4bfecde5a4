/** What this family's platform can do beyond posting text: files, changes, interactions and typing. */
import type { MessageContext, PlaceContext, SendContext } from '../../../src/core/outbound.ts';
import { PlatformMessageRejectedError, type ChannelMessageAdapter } from '../../../src/index.ts';
import type { FakeProcess } from '../../../src/testing/test-runtime-process.ts';
import { never } from '../fate.ts';
import { wordOf } from '../send-oracle.ts';
import type { World } from '../world.ts';
import type { InboxOracle } from './inbox-oracle.ts';
import type { OutboxOracle } from './outbox-oracle.ts';
import type { Schedule } from './schedule.ts';
import { describe, type Change } from './screen.ts';

const placeOf = ({ accountId, to, threadId }: PlaceContext) =>
  [accountId, to, threadId ?? []].flat().join('/');
const refusal = () => new PlatformMessageRejectedError('no', { retryable: false });

export function createPlatform(
  world: World,
  schedule: Schedule,
  inbox: InboxOracle,
  outbox: OutboxOracle,
) {
  const [actions, typings] = [[...schedule.actions], [...schedule.typings]];

  async function change(
    process: FakeProcess,
    context: MessageContext,
    kind: Change['kind'],
    word?: string,
  ) {
    if (!process.isAlive) return never();
    const signal = context.signal!;
    // A press's id stands for the message under its button.
    const asked = { kind, messageId: context.messageId.split(':')[0]!, word };
    const fate = actions.shift() ?? { type: 'ok' };
    world.log(`${describe(asked)} in ${placeOf(context)}: ${fate.type}`);
    world.reached.add(`actions.${fate.type}`);
    world.expect(!signal.aborted, 'Change', () => `${describe(asked)} left after it was given up`);
    const { land, fail } = outbox.calling(placeOf(context), asked);
    signal.addEventListener('abort', fail);

    if (fate.type === 'slow') await world.sleep(fate.ms);
    if (!process.isAlive || signal.aborted) return never();
    if (fate.type === 'rateLimit') {
      const { ms: retryAfterMs, scope } = fate;
      throw new PlatformMessageRejectedError('slow down', { retryable: true, retryAfterMs, scope });
    }
    const needsMessage = kind === 'edit' || kind === 'react';
    if (fate.type === 'refused' || (needsMessage && outbox.shown.isGone(asked.messageId))) {
      fail();
      throw refusal();
    }
    if (!('lands' in fate) || fate.lands) land();
    if (fate.type === 'lost') {
      fail();
      throw world.thrown();
    }
    if (fate.type === 'crash') world.crash(fate.downMs);
    if (fate.type === 'lateAnswer') await world.sleep(fate.ms);
    return process.isAlive ? undefined : never();
  }

  async function typing(process: FakeProcess, context: PlaceContext) {
    if (!process.isAlive) return never();
    const fate = typings.shift() ?? 'ok';
    world.log(`typing in ${placeOf(context)}: ${fate}`);
    world.reached.add('typing shown');
    inbox.typing(placeOf(context));
    if (fate === 'throw') throw world.thrown();
    if (fate === 'refused') throw refusal();
    return fate === 'hang' ? never() : undefined;
  }

  return (adapter: ChannelMessageAdapter, process: FakeProcess): ChannelMessageAdapter => {
    /** A file without a caption goes by its name. */
    function send(context: SendContext & { mediaUrl?: string }) {
      if (!process.isAlive) return never();
      const [, name, base64] = /;name=(\w+);base64,(.*)$/.exec(context.mediaUrl ?? '') ?? [];
      const text = context.text || (name ?? 'nameless');
      const bytes = base64 && Buffer.from(base64, 'base64').toString('hex');
      const { interactionId } = context;
      outbox.posting(placeOf(context), wordOf(text), { bytes, interactionId });
      return adapter.send.text!({ ...context, text });
    }
    return {
      ...adapter,
      send: { text: send, media: send },
      edit: (context) => change(process, context, 'edit', context.text),
      delete: (context) => change(process, context, 'delete'),
      actions: {
        react: (context) => change(process, context, 'react', context.emoji),
        dismiss: (context) => change(process, context, 'dismiss'),
        typing: (context) => typing(process, context),
      },
    };
  };
}
