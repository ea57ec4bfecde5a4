import type { Starter } from '../../adapter-kit/starter.ts';

export { webhook as adapter } from './index.ts';

export const starter: Starter = {
  options: [
    'port: ${WEBHOOK_PORT:-8080}',
    'scheme: standard # or github, or stripe',
    'secret: ${WEBHOOK_SECRET}',
  ],
  replies: false,
  variables: {
    WEBHOOK_SECRET: "the signing secret in the sender's webhook settings",
    WEBHOOK_PORT: 'only for a port other than 8080',
  },
  before: ['If the sender is GitHub or Stripe, change "scheme" in hawser.yaml.'],
  after: [
    'It prints each signed event. It listens on 127.0.0.1 in plain HTTP, so give a distant',
    'sender the address of a proxy in front of it.',
  ],
};
