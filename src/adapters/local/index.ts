import { z } from 'zod';
import { defineAdapter, type AdapterDefinition } from '../../adapter-kit/define-adapter.ts';
import { accepted } from '../../adapter-kit/outbound.ts';
import { strictOptions } from '../../core/options.ts';
import type { ChannelMessageAdapter, SendResult } from '../../core/outbound.ts';

const skip = async (): Promise<SendResult> => ({ outcome: 'not_sent' });

const message: ChannelMessageAdapter = {
  id: 'local',
  send: { text: skip, media: skip, payload: skip, poll: skip },
  // A send that a crash cut short is repeated. With no attempt left it counts as done, so none is parked.
  durableFinal: {
    idempotencyWindowMs: Infinity,
    reconcileUnknownSend: async () => ({ status: 'sent', ...accepted([]) }),
  },
};

/**
 * An endpoint with no connection. Its conversations are durable actors, which the application
 * addresses by id. Their replies are sent nowhere.
 */
export const local: AdapterDefinition<object> = defineAdapter<object>({
  id: 'local',
  capabilities: ['inbound', 'outbound'],
  schema: strictOptions({ name: z.string().optional() }),
  anonymous: true,
  create: () => ({ message }),
});
