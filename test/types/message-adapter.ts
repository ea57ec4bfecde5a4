import { expectTypeOf } from 'expect-type';
import { defineChannelMessageAdapter } from 'hawser/channels';

const adapter = defineChannelMessageAdapter({
  id: 'notices',
  send: { text: async () => ({ outcome: 'not_sent' as const }) },
  durableFinal: { capabilities: { text: true } },
});

expectTypeOf(adapter.id).toEqualTypeOf<'notices'>();
expectTypeOf(adapter.durableFinal.capabilities.text).toEqualTypeOf<true>();
expectTypeOf(adapter.send.text).returns.resolves.toEqualTypeOf<{ outcome: 'not_sent' }>();
expectTypeOf(adapter.send).not.toHaveProperty('media');
expectTypeOf(adapter.receive).not.toBeNullable();
