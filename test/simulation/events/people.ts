/** The people in the chats: what they write, and the buttons that they see and press. */
import type { SendContext } from '../../../src/core/outbound.ts';
import { PlatformMessageRejectedError, type ChannelMessageAdapter } from '../../../src/index.ts';
import type { FakeProcess } from '../../../src/testing/test-runtime-process.ts';
import type { Stage } from '../cast.ts';
import { never } from '../fate.ts';
import type { AccountName } from '../schedule.ts';
import type { Said } from '../turn-oracle.ts';
import type { Oracles } from './oracles.ts';
import { partsOf, type Chat } from './places.ts';
import type { Question, Utterance } from './question-oracle.ts';
import { CHOICES, type Answers, type Deed, type Step } from './schedule.ts';

export type ChatStep = Extract<Step, { chat: Chat }>;

interface Message extends Utterance {
  place: Chat;
  script?: Deed[];
}

export class People {
  readonly said: Said[] = [];
  /** How many answers are still to come. */
  thinking = 0;
  readonly #messages = new Map<string, Message>();
  readonly #stage: Stage;
  readonly #oracles: Oracles;
  readonly #hasButtons: boolean;

  constructor(stage: Stage, oracles: Oracles, hasButtons: boolean) {
    this.#stage = stage;
    this.#oracles = oracles;
    this.#hasButtons = hasButtons;
  }

  take(step: ChatStep) {
    const { chat: place } = step;
    if (step.type === 'message')
      return this.#say({ place, author: 'ann', text: 'hello', script: step.script });
    const { author } = step;
    if (step.type === 'type') return this.#say({ place, author, text: step.text });
    const { sends, questions } = this.#oracles;
    const shown = sends.posts.flatMap(({ word }) => questions.find(word) ?? []);
    const question = shown.filter((each) => each.place === place).at(-1 - step.back);
    return this.#choose(place, question, step);
  }

  #choose(
    place: Chat,
    question: Question | undefined,
    { author, choice }: Omit<Answers[number], 'ms'>,
  ) {
    const text = CHOICES[question?.name ?? 'p'][choice]!.label;
    // A client that is behind can still press a button that has been removed.
    const value = question?.buttons?.[choice];
    this.#say({ place, author, text, pressed: value ? question : undefined }, value);
  }

  #thinkOver(question: Question) {
    for (const answer of question.answers.splice(0)) {
      this.thinking += 1;
      this.#stage.world.clock.setTimeout(() => {
        this.thinking -= 1;
        this.#choose(question.place as Chat, question, answer);
      }, answer.ms);
    }
  }

  #say(given: Omit<Message, 'saidAt'>, buttonValue?: string) {
    const { world } = this.#stage;
    const label = `m${this.said.length}`;
    const { account, id, threadId } = partsOf(given.place);
    this.#messages.set(label, { ...given, saidAt: world.moment });
    const content = {
      conversation: { id, threadId },
      author: { id: given.author },
      text: buttonValue ?? given.text,
      control: buttonValue !== undefined,
      timestamp: world.clock.now(),
      raw: { label },
    };
    this.said.push({ id: label, account: account as AccountName, conversation: id, content });
    const verb = given.pressed ? `presses ${given.pressed.label}'s` : 'types';
    this.#stage.publish(`${given.author} ${verb} "${given.text}" as`, this.said.at(-1)!);
  }

  /** A message has been admitted. */
  stored(label: string, isControl: boolean) {
    const { place, script, ...utterance } = this.#messages.get(label)!;
    const { ledger, questions } = this.#oracles;
    const shown = { kind: 'message', label };
    const position = isControl ? 'control' : 'last';
    const item = ledger.owe({ label, place, script: script ?? [], shown, position });
    questions.admitted(item, utterance);
  }

  /** Lets a question fit in one message, whose first line is its word, and gives it buttons. */
  adapt(adapter: ChannelMessageAdapter, process: FakeProcess): ChannelMessageAdapter {
    const { questions } = this.#oracles;
    const send = async (context: SendContext & { payload?: { channelData?: object } }) => {
      const [text] = context.text.split('\n') as [string];
      const rows = Object(context.payload?.channelData).buttons as
        { value: string }[][] | undefined;
      const question = questions.find(text);
      if (question && rows) question.buttons = rows.flat().map(({ value }) => value);
      const result = await adapter.send.text!({ ...context, text });
      if (question) this.#thinkOver(question);
      return result;
    };
    const buttons: ChannelMessageAdapter['buttons'] = {
      limits: { perRow: 2, rows: 1, label: 20 },
      remove: ({ messageId }) => (process.isAlive ? this.#removeButtons(messageId) : never()),
    };
    return {
      ...adapter,
      send: { text: send, payload: send },
      limits: { pace: adapter.limits?.pace },
      buttons: this.#hasButtons ? buttons : undefined,
    };
  }

  async #removeButtons(messageId: string) {
    const { world } = this.#stage;
    const { sends, questions } = this.#oracles;
    const { word } = sends.posts.find(({ id }) => id === messageId)!;
    const fate = world.draw('changes') ?? { type: 'ok' };
    world.log(`the buttons of ${word} are removed: ${fate.type}`);
    if (fate.type === 'refused') throw new PlatformMessageRejectedError('no', { retryable: false });
    if (fate.type === 'rateLimit')
      throw new PlatformMessageRejectedError('slow down', {
        retryable: true,
        retryAfterMs: fate.ms,
      });
    questions.removingButtons(questions.find(word) as Question);
    if (fate.type === 'slow') await world.sleep(fate.ms);
    if (fate.type === 'lostAnswer') throw world.thrown();
  }
}
