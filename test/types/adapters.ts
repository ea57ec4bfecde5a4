import { expectTypeOf } from 'expect-type';
import { defineAdapter, type AdapterDefinition, type AdapterInstance } from 'hawser';
import { discord } from 'hawser/adapters/discord';
import { feed } from 'hawser/adapters/feed';
import { ntfy } from 'hawser/adapters/ntfy';
import { onebot } from 'hawser/adapters/onebot';
import { slack, type SlackConfig } from 'hawser/adapters/slack';
import { telegram } from 'hawser/adapters/telegram';
import { webhook } from 'hawser/adapters/webhook';
import { z } from 'zod';

declare const url: string;
declare const token: string;

// Callers give the schema's input, and `create` gets its output.
export const chat = defineAdapter({
  id: 'chat',
  capabilities: ['inbound', 'outbound'],
  schema: z.object({ url: z.url(), pageSize: z.number().default(50) }),
  create({ config }) {
    expectTypeOf(config).toEqualTypeOf<Readonly<{ url: string; pageSize: number }>>();
    return {
      message: {
        id: 'chat',
        send: {
          async text({ cfg }) {
            expectTypeOf(cfg.pageSize).toEqualTypeOf<number>();
            return { outcome: 'not_sent' };
          },
        },
      },
    };
  },
});
chat({ url });
chat({ pageSize: 10, endpoints: [{ name: 'one', url }] });
// @ts-expect-error The url is missing.
chat({});
// @ts-expect-error So is the whole config.
chat();
// @ts-expect-error The key is mistyped.
chat({ url, pagesize: 10 });
// @ts-expect-error An entry needs a name.
chat({ endpoints: [{ url }] });

defineAdapter({ id: 'bare', capabilities: ['inbound'], create: () => ({}) })();

// The least that each bundled adapter needs.
export const adapters: AdapterInstance[] = [
  discord({ token }),
  feed({ url }),
  ntfy({ url, topics: ['help'] as const }),
  onebot({ url }),
  slack({ token, appToken: token }),
  telegram({ token }),
  webhook({ port: 8080, secret: token }),
];
// Slack over HTTP needs no app token, and a `SlackConfig` still has one.
slack({ token, webhook: { port: 8080, secret: token } });
slack({
  token,
  endpoints: [
    { name: 'socket', appToken: token },
    { name: 'http', webhook: { port: 8080, secret: token } },
  ],
});
expectTypeOf<SlackConfig['appToken']>().toEqualTypeOf<string>();
export const socketMode: AdapterDefinition<SlackConfig> = slack;
// @ts-expect-error An adapter must be called with its config.
adapters.push(ntfy);
// @ts-expect-error There is no such intent.
discord({ token, intents: ['Gilds'] });
// @ts-expect-error `fetch` is a function.
telegram({ token, fetch: url });
