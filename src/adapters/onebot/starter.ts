import type { Starter } from '../../adapter-kit/starter.ts';

export { onebot as adapter } from './index.ts';

export const starter: Starter = {
  options: ['url: ${ONEBOT_URL}', 'access_token: ${ONEBOT_TOKEN}'],
  replies: true,
  variables: {
    ONEBOT_URL: "that server's address, such as ws://127.0.0.1:6700",
    ONEBOT_TOKEN: 'the token that you gave it',
  },
  before: ['Turn on the WebSocket server of NapCat, or of another OneBot 11 implementation.'],
  after: ['Then write to its account from another.'],
};
