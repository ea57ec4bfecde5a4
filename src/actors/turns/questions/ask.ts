import type { Effects, TimerChange } from '../../../core/effects.ts';
import { OptionsError, parseOptions } from '../../../core/options.ts';
import type { PartContent } from '../../../core/outbound.ts';
import { checkContent, type Content } from '../../../messages/content.ts';
import type { Intent } from '../../../messages/intent.ts';
import { senderOf, toBatch } from '../batch.ts';
import { copyData } from '../checked-json.ts';
import { checkName } from '../limits.ts';
import type { Reply } from '../output.ts';
import { requireOnEvent, type TurnScope } from '../scope.ts';
import { toOwnRow } from '../stored-event.ts';
import { NameCount, type StoredNames } from '../timers/count.ts';
import { MAX_TIME } from '../timers/when.ts';
import { askOptions, checkDistinct, withButtons, withListedChoices } from './choices.ts';
import type { AskOptions } from './choices.ts';
import { removeButtons } from './close.ts';
import { questionIn, toTextTags, type Question } from './match.ts';

interface Asked {
  question: Question;
  reply: Reply;
  dueAt: number | undefined;
  tags: string[];
}

const WHERE = 'turn.ask';

/** `turn.ask` and `turn.unask`. */
export class Asker {
  readonly #scope: TurnScope;
  readonly #count: NameCount;
  readonly #asked: Asked[] = [];
  /** By name: the question that is open once the turn has committed, if there is one. */
  readonly #latest = new Map<string, Asked | undefined>();

  constructor(scope: TurnScope, names: StoredNames | undefined) {
    this.#scope = scope;
    this.#count = new NameCount('question', scope.claim, names);
    scope.commit.add(() => this.#close());
  }

  ask(name: string, content: Content, options: AskOptions): void {
    const { host, origin, commit, output } = this.#scope;
    if (!output.accepts('ask')) return;
    requireOnEvent(WHERE, host.handlers);
    checkName(WHERE, name);
    const { choices, from, timeoutMs, ...given } = parseOptions(WHERE, askOptions, options);
    checkDistinct(choices);
    if (from !== undefined && host.peer.anonymous) {
      throw new OptionsError(
        `${WHERE}: from: ${host.endpoint.adapter} names no authors, so anybody in the conversation can answer. Leave "from" out.`,
      );
    }
    const payload = checkContent(WHERE, content);
    if ((payload.poll ?? payload.buttons ?? payload.channelData?.buttons) !== undefined)
      throw new OptionsError(`${WHERE} shows its own choices. Send buttons or a poll as a reply.`);

    const key = host.nextKey();
    const { buttons } = senderOf(host.peer).platform.adapter;
    const shown = buttons
      ? withButtons(payload, key, choices, buttons.limits)
      : withListedChoices(payload, choices);
    const batch = { ...toBatch(WHERE, output.place, shown, { name }), isQuestion: true };
    const data = copyData(WHERE, given.data, host.logger);
    const conversation = output.place.conversation!;
    const question: Question = { kind: 'question', key, conversation, name, data, choices, from };
    question.isQuiet = origin.isQuiet;
    commit.count(WHERE, Buffer.byteLength(toOwnRow(question).payload));
    this.#count.add(WHERE, name);

    const asked = {
      question,
      reply: output.queue(host.peer, batch),
      dueAt: timeoutMs > MAX_TIME / 2 ? undefined : Math.max(0, host.now() + timeoutMs),
      tags: buttons ? [key] : toTextTags(choices),
    };
    this.#asked.push(asked);
    this.#latest.set(name, asked);
  }

  unask(name: string): void {
    if (!this.#scope.output.accepts('unask')) return;
    this.#count.delete(checkName('turn.unask', name));
    this.#latest.set(name, undefined);
  }

  async #close(): Promise<Effects> {
    const { host, claim, commit } = this.#scope;
    for (const asked of this.#asked) this.#noteSend(asked);
    const names = [...this.#latest.keys()];
    const query = { lane: claim.lane, names, limit: names.length, withPayload: true };
    const replaced = claim.questions ? await host.inbox.timers({ kind: 'question', ...query }) : [];
    // First, while each name still tells whether its question has been edited.
    commit.leading = replaced.flatMap((stored) => removeButtons(host, questionIn(stored)));
    const closed = this.#asked.flatMap((each) =>
      this.#latest.get(each.question.name) === each ? [] : each.question,
    );
    const timers = [...this.#latest].map(([name, asked]): TimerChange => {
      if (!asked) return { kind: 'question', name };
      const { id, payload } = toOwnRow(asked.question);
      return {
        kind: 'question',
        name,
        timer: { id, payload, dueAt: asked.dueAt, tags: asked.tags },
      };
    });
    return { timers, outbound: closed.flatMap((question) => removeButtons(host, question)) };
  }

  /** Links a question to the send that the hooks have left of it. */
  #noteSend({ question, reply: { row, peer } }: Asked): void {
    if (!row) return;
    question.sendId = row.id;
    if (!senderOf(peer).platform.adapter.buttons?.remove) return;
    const { index: _, ...part } = (JSON.parse(row.payload) as Intent).parts.at(-1)!;
    question.removal = { kind: 'removeButtons', sendId: row.id, part: part as PartContent };
  }
}
