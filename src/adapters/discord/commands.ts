/** Registers the `commands` option as the application's global slash commands. */
import { ApplicationCommandOptionType, ApplicationCommandType } from 'discord-api-types/v10';
import type { APIApplication, APIApplicationCommand } from 'discord-api-types/v10';
import { registerOnce } from '../../adapter-kit/registration.ts';
import { snowflake, type DiscordClient } from './client.ts';
import type { DiscordContext } from './config.ts';

/** The one option of each command. It also marks the commands that may be changed or removed. */
const ARGUMENT = {
  type: ApplicationCommandOptionType.String,
  name: 'text',
  description: 'Text for the command, if it takes any',
} as const;

function isOurs({ options = [] }: APIApplicationCommand): boolean {
  const [only] = options;
  return (
    options.length === 1 &&
    only?.name === ARGUMENT.name &&
    only.description === ARGUMENT.description
  );
}

/** Returns a function to call at each login. It does nothing once the commands are registered. */
export function createRegistration(context: DiscordContext, client: DiscordClient): () => void {
  const { config, logger } = context;

  async function register(wanted: Map<string, string>, signal: AbortSignal): Promise<void> {
    // An old application's id is not its bot's.
    const { id } = await client.request<APIApplication>('GET', '/applications/@me', { signal });
    const path = `/applications/${snowflake(id)}/commands`;
    const query = '?with_localizations=true';
    const existing = await client.request<APIApplicationCommand[]>('GET', path + query, { signal });
    const others = existing.filter((command) => !isOurs(command));
    for (const { type, name } of others) {
      if (type !== ApplicationCommandType.ChatInput || !wanted.delete(name)) continue;
      logger.warn(
        `The command /${name} was registered elsewhere, and is left as it is. Take it out of "commands", or delete it at Discord.`,
      );
    }
    const ours = new Map(existing.filter(isOurs).map((command) => [command.name, command]));
    const isUnchanged =
      ours.size === wanted.size &&
      [...wanted].every(([name, description]) => ours.get(name)?.description === description);
    if (isUnchanged) return;
    const commands = [...wanted].map(([name, description]) => ({
      type: ApplicationCommandType.ChatInput,
      options: [ARGUMENT],
      ...ours.get(name),
      name,
      description,
    }));
    // One call replaces the whole list. A call for each command would soon meet a rate limit.
    await client.request('PUT', path, { body: [...others, ...commands], signal });
  }

  return registerOnce(context, async (signal) => {
    if (config.commands) await register(new Map(Object.entries(config.commands)), signal);
  });
}
