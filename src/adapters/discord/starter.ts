import type { Starter } from '../../adapter-kit/starter.ts';

export { discord as adapter } from './index.ts';

export const starter: Starter = {
  options: [
    'token: ${DISCORD_TOKEN}',
    'catchUpMs: 86400000 # Reads up to a day of missed messages from history.',
  ],
  replies: true,
  variables: { DISCORD_TOKEN: "the token on the application's Bot page" },
  before: [
    'Create an application at https://discord.com/developers/applications, enable the',
    'Message Content intent on its Bot page, and install it on a server with the bot scope.',
  ],
  after: ['Then write in a channel where it may read and send messages.'],
};
