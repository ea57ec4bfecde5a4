/** A join or a leave gives only its member's id. */
import { messageOf } from '../../core/errors.ts';
import { createWarnOnce } from '../../core/warn-once.ts';
import type { SlackClient } from './client.ts';
import type { SlackContext } from './config.ts';
import { LOOKUP_MS } from './threads.ts';

interface Info {
  user: { name?: string; profile?: { display_name?: string; real_name?: string } };
}

type Name = string | undefined;

/** The function needs the scope `users:read`. It never rejects, and its calls resolve in order. */
export function createNames(
  context: SlackContext,
  client: SlackClient,
): (user: string | undefined) => Promise<Name> {
  const warnOnce = createWarnOnce(context.logger);
  let last: Promise<Name> = Promise.resolve(undefined);

  async function lookUp(id: string): Promise<Name> {
    try {
      const { user } = await context.within(LOOKUP_MS, (signal) =>
        client.call<Info>('users.info', { user: id }, signal),
      );
      return user.profile?.display_name || user.profile?.real_name || user.name;
    } catch (error) {
      warnOnce("A member's name could not be looked up, so the event has none.", {
        error: messageOf(error),
      });
      return undefined;
    }
  }

  return (user) => {
    const name = user === undefined ? undefined : lookUp(user);
    return (last = last.then(() => name));
  };
}
