/** What each connection begins with: learning the bot's name, and registering its webhook and commands. */
import { registerOnce } from '../../adapter-kit/registration.ts';
import type { Link } from '../../core/transport.ts';
import type { Identity } from './addressee.ts';
import { answerOf, toConnectionError } from './answer.ts';
import type { TelegramClient } from './client.ts';
import type { TelegramContext } from './config.ts';

export function createHandshake(
  context: TelegramContext,
  client: TelegramClient,
  me: Identity,
): (link: Link) => Promise<void> {
  const { config } = context;
  const registerCommands = registerOnce(context, async (signal) => {
    if (!config.commands) return;
    const commands = Object.entries(config.commands).map(([command, description]) => ({
      command,
      description,
    }));
    await client.call('setMyCommands', { commands }, signal);
  });

  async function registerWebhook(signal: AbortSignal): Promise<void> {
    if (config.webhook?.url === undefined) return;
    const { url, secret, maxConnections } = config.webhook;
    const options = { max_connections: maxConnections, allowed_updates: config.updates };
    await client.call('setWebhook', { url, secret_token: [secret].flat()[0], ...options }, signal);
  }

  return async ({ signal }) => {
    try {
      me.username = (await client.call('getMe', {}, signal)).username;
      await registerWebhook(signal);
    } catch (error) {
      const answer = answerOf(error);
      throw answer ? toConnectionError(answer) : error;
    }
    registerCommands();
  };
}
