import type { Starter } from '../../adapter-kit/starter.ts';

export { telegram as adapter } from './index.ts';

export const starter: Starter = {
  options: ['token: ${TELEGRAM_TOKEN}', 'hearBots: false'],
  replies: true,
  variables: { TELEGRAM_TOKEN: 'the token that @BotFather gives you for /newbot' },
  after: ['Then write to it in a private chat.'],
};
