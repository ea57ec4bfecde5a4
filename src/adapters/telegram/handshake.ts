/** What each connection begins with: learning the bot's name, and registering its webhook and commands. */
import { messageOf } from '../../core/errors.ts';
import type { Link } from '../../core/transport.ts';
import type { Identity } from './addressee.ts';
import { answerOf, toConnectionError } from './answer.ts';
import type { TelegramClient } from './client.ts';
import type { TelegramContext } from './config.ts';

const REGISTER_TIMEOUT_MS = 30_000;

export function createHandshake(
  context: TelegramContext,
  client: TelegramClient,
  me: Identity,
): (link: Link) => Promise<void> {
  const { config, logger } = context;
  let unregistered = config.commands;

  /** Commands work without their menu, so the connection does not wait for this. */
  function registerCommands(): void {
    if (!unregistered) return;
    const commands = Object.entries(unregistered).map(([command, description]) => ({
      command,
      description,
    }));
    context
      .within(REGISTER_TIMEOUT_MS, (signal) => client.call('setMyCommands', { commands }, signal))
      .then(
        () => (unregistered = undefined),
        (error: unknown) => {
          if (context.signal.aborted) return;
          logger.warn(
            'The menu of commands could not be registered. The commands still work, and the next connection tries again.',
            { error: messageOf(error) },
          );
        },
      );
  }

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
