import { OptionsError } from '../../core/options.ts';
import type { Action, Intent, NamedMessages } from '../../messages/intent.ts';
import { readName } from '../sender/names.ts';
import { isPost } from '../sender/platform.ts';
import type { Place } from './address.ts';
import type { TurnHost } from './host.ts';

/** Behind more unsent messages than this, a turn that forgets finds no name. */
const MAX_ROWS = 1000;

function takesName(payload: string, { threadId }: Place, name: string): boolean {
  try {
    const intent = JSON.parse(payload) as Intent;
    return intent.name === name && intent.threadId === threadId && isPost(intent.parts[0]!);
  } catch {
    return false;
  }
}

/** Keeps a turn's edits, deletions and reactions from reaching another message than their name was meant for. */
export class Targets {
  readonly #host: TurnHost;
  readonly #place: Place;
  readonly #changed = new Set<string>();
  /** By name, the id of the turn's latest send. It has none if nothing of it was left to post. */
  readonly #sends = new Map<string, string | undefined>();

  constructor(host: TurnHost, place: Place) {
    this.#host = host;
    this.#place = place;
  }

  noteChange(name: string): void {
    this.#changed.add(name);
  }

  noteSend(name: string, id: string | undefined): void {
    this.#sends.set(name, id);
  }

  /** Sends and streams leave ahead of the changes, even of those that were called before them. */
  checkIsFree(where: string, name: string): void {
    if (!this.#changed.has(name)) return;
    throw new OptionsError(
      `${where}: this turn has edited, deleted or reacted to ${JSON.stringify(name)}, which happens at the commit and so would reach this new message. Give it another name, or make the change in an earlier turn.`,
    );
  }

  /** The action as it is to be stored, if there is anything for it to change. */
  async toStored(action: Action, name: string, forgets: boolean): Promise<Action | undefined> {
    const sendId = this.#sends.get(name);
    if (sendId === undefined && this.#sends.has(name)) {
      const warning = 'A change was left out, since its message was empty or a hook cancelled it';
      this.#host.logger.warn(warning, { name });
      return undefined;
    }
    if (!forgets) return action;
    const ifForgotten = sendId ?? (await this.#readSettled(name));
    return { ...action, ifForgotten };
  }

  /** A newer send that has not settled is erased with the name, and no older message may stand in for it. */
  async #readSettled(name: string): Promise<NamedMessages | undefined> {
    const { outboxRows } = this.#host;
    const place = this.#place;
    const rows = await outboxRows.list({ state: 'unfinished', lane: place.to, limit: MAX_ROWS });
    const mayBeTaken =
      rows.length === MAX_ROWS || rows.some(({ payload }) => takesName(payload!, place, name));
    return mayBeTaken ? undefined : readName(outboxRows, place, name);
  }
}
