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

/** A change rewrites one page. The pages are numbered from 0, and an empty one is kept for reuse. */
const PAGE_SIZE = 20;

/** System channels, by the ids of their servers. */
type Page = Map<string, string>;

const keyOf = (index: number): string => `system-channels/${index}`;

export class Servers {
  readonly #ingress: AdapterIngress;
  #pages: Page[] = [];
  /** The servers whose next GUILD_CREATE only describes them. Unknown if an earlier process got READY. */
  #expected: Set<string> | undefined;

  constructor(ingress: AdapterIngress) {
    this.#ingress = ingress;
  }

  /** Call it before each login. It also forgets a change that the store refused. */
  async load(): Promise<void> {
    const pages: Page[] = [];
    let stored: string | undefined;
    while ((stored = await this.#ingress.cursor(keyOf(pages.length))) !== undefined)
      pages.push(new Map(Object.entries(Object(parseJson(stored)))));
    this.#pages = pages;
  }

  /** Where an event of the whole server goes: its system channel, or else the server itself. */
  conversationOf(guildId: string): InboundMessage['conversation'] {
    const channel = this.#pageOf(guildId)?.get(guildId);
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
    const known = this.#pageOf(id);
    // A server that is unavailable is given by its id alone.
    if (channel === undefined || channel === (known?.get(id) ?? null)) return undefined;
    const page = known ?? this.#pageWithRoom();
    if (channel) page.set(id, channel);
    else page.delete(id);
    return this.#store(page);
  }

  /** Forgets a server that the bot has left, and at READY those that it left while it had no session. */
  forgetDeparted({ t, d }: GatewayDispatchPayload): Promise<unknown> | undefined {
    if (t === Events.Ready) return this.#forget((id) => !this.#expected!.has(id));
    if (t === Events.GuildDelete && !d.unavailable) return this.#forget((id) => id === d.id);
    return undefined;
  }

  #forget(hasDeparted: (id: string) => boolean): Promise<unknown> {
    const writes = this.#pages.flatMap((page) => {
      const departed = [...page.keys()].filter(hasDeparted);
      for (const id of departed) page.delete(id);
      return departed.length > 0 ? [this.#store(page)] : [];
    });
    return Promise.all(writes);
  }

  #pageOf(guildId: string): Page | undefined {
    return this.#pages.find((page) => page.has(guildId));
  }

  #pageWithRoom(): Page {
    if (this.#pages.every(({ size }) => size >= PAGE_SIZE)) this.#pages.push(new Map());
    return this.#pages.find(({ size }) => size < PAGE_SIZE)!;
  }

  #store(page: Page): Promise<void> {
    const cursor = JSON.stringify(Object.fromEntries(page));
    return this.#ingress.advance({ cursor, cursorKey: keyOf(this.#pages.indexOf(page)) });
  }
}
