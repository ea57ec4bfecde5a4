import type { Starter } from '../../adapter-kit/starter.ts';

export { slack as adapter } from './index.ts';

export const starter: Starter = {
  options: [
    'token: ${SLACK_BOT_TOKEN}',
    'appToken: ${SLACK_APP_TOKEN}',
    'catchUpMs: 86400000 # Reads up to a day of missed messages from history.',
  ],
  replies: true,
  variables: {
    SLACK_BOT_TOKEN: 'xoxb-..., under OAuth & Permissions',
    SLACK_APP_TOKEN: 'xapp-..., with connections:write, under Basic Information',
  },
  before: [
    'Create an app at https://api.slack.com/apps and install it in a workspace. Its manifest is in',
    '  node_modules/hawser/docs/platforms/slack.md',
  ],
  after: ['Then send it a direct message, invite it to a channel and write there, or run /start.'],
};
