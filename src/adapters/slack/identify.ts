import type { SlackClient } from './client.ts';
import type { SlackContext } from './config.ts';
import type { Identity } from './payloads.ts';

/** Asks who the token belongs to, and warns of scopes that the config needs and the token lacks. */
export async function identify(
  { config, ingress, logger }: SlackContext,
  client: SlackClient,
  signal: AbortSignal,
): Promise<Identity & { readsNames: boolean }> {
  type Answer = Identity & { response_metadata: { scopes?: string[] } };
  const identity = await client.call<Answer>('auth.test', {}, signal);
  ingress.scopeTo(`${identity.team_id}/${identity.user_id}`);
  const { scopes } = identity.response_metadata;
  if (scopes?.every((scope) => !/:history$|^app_mentions:read$/.test(scope))) {
    logger.warn(
      'The token has no scope that lets the bot hear messages. Add channels:history, im:history or app_mentions:read under "OAuth & Permissions", and reinstall the app.',
    );
  }
  const entries = Object.entries(config.commands ?? {}).map(([name, description]) => ({
    command: `/${name}`,
    description,
    should_escape: true,
  }));
  if (entries.length > 0 && scopes?.includes('commands') === false) {
    logger.warn(
      'The app has no slash commands, and only its manifest can declare them. Add these under features.slash_commands, add the scope commands, and reinstall the app.',
      { slash_commands: JSON.stringify(entries) },
    );
  }
  return { ...identity, readsNames: scopes?.includes('users:read') ?? false };
}
