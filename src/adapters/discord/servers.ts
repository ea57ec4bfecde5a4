/**
 * What is known of the bot's servers. Discord describes them only as a session begins, so their
 * system channels are stored, for a process that resumes the session.
 */
import { GatewayDispatchEvents as Events } from 'discord-api-types/v10';
import type { GatewayDispatchPayload, GatewayGuildCreateDispatchData } from 'discord-api-types/v10';
import type { AdapterIngress } from '../../core/adapter.ts';
import { parseJson } from '../../core/json.ts';
import type { InboundMessage } from '../../core/message.ts';
import { conversationOf } from './to-message.ts';

const CURSOR_KEY = 'system-channels';

export class Servers {
  readonly #ingress: AdapterIngress;
  #systemChannels = new Map<string, string>();
  /** The servers whose next GUILD_CREATE only describes them. Unknown if an earlier process got READY. */
  #expected: Set<string> | undefined;

  constructor(ingress: AdapterIngress) {
    this.#ingress = ingress;
  }

  /** Call it before each login. It also forgets a change that the store refused. */
  async load(): Promise<void> {
    const stored = parseJson((await this.#ingress.cursor(CURSOR_KEY)) ?? '');
    this.#systemChannels = new Map(Object.entries(Object(stored)));
  }

  /** Where an event of the whole server goes: its system channel, or else the server itself. */
  conversationOf(guildId: string): InboundMessage['conversation'] {
    const channel = this.#systemChannels.get(guildId);
    return channel ? conversationOf(channel, guildId) : { kind: 'group', id: guildId };
  }

  /** Whether the bot has just been added. At a login and after an outage, `unavailable` is `false`. */
  isNew({ id, unavailable }: GatewayGuildCreateDispatchData): boolean {
    return this.#expected ? !unavailable && !this.#expected.has(id) : unavailable === undefined;
  }

  /** Takes note of an event. It resolves once any change is stored. */
  note({ t, d }: GatewayDispatchPayload): Promise<void> | undefined {
    if (t === Events.Ready) this.#expected = new Set(d.guilds.map(({ id }) => id));
    if (t === Events.GuildDelete) this.#expected?.[d.unavailable ? 'add' : 'delete'](d.id);
    if (t !== Events.GuildCreate && t !== Events.GuildUpdate) return undefined;
    const { id, system_channel_id: channel } = d;
    // A server that is unavailable is given by its id alone.
    if (channel === undefined || channel === (this.#systemChannels.get(id) ?? null))
      return undefined;
    if (channel) this.#systemChannels.set(id, channel);
    else this.#systemChannels.delete(id);
    const cursor = JSON.stringify(Object.fromEntries(this.#systemChannels));
    return this.#ingress.advance({ cursor, cursorKey: CURSOR_KEY });
  }
}
