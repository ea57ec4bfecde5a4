/** The application: handlers that write down every run, and misbehave as the schedule says. */
import { nextTick } from 'node:process';
import type { RuntimeOptions, Turn } from '../../src/index.ts';
import type { FakeProcess } from '../../src/testing/test-runtime-process.ts';
import type { AnswerOracle } from './answer-oracle.ts';
import { never, perform, type Work } from './fate.ts';
import { WORD_LENGTH } from './platform.ts';
import { LIMITS } from './schedule.ts';
import { PARTS } from './send-oracle.ts';
import type { Run, Said, TurnOracle } from './turn-oracle.ts';
import type { World } from './world.ts';

type Handlers = Pick<RuntimeOptions<number[]>, 'onMessage' | 'onControl'>;

const PIECE_EVERY_MS = 400;
const BUTTONS = { buttons: ['Yes'] };

const prefixOf = ({ message, number }: Run) => `${message.id}r${number}`;

/** Makes text of `length` parts, and notes that they are to leave if the run commits. */
function compose(run: Run, part: 'final' | 'reply', length: number) {
  return Array.from({ length }, () => {
    run.words.push(`${prefixOf(run)}${PARTS[part]}${run.words.length}`);
    return run.words.at(-1)!.padEnd(WORD_LENGTH, '_');
  }).join(' ');
}

export function createBot(
  world: World,
  oracle: TurnOracle,
  answers: AnswerOracle,
  process: FakeProcess,
): Handlers {
  const find = (id: string) => oracle.said.find((each) => each.id === id);

  function createRun(messages: Said[]): Run {
    return {
      number: oracle.runs.length,
      message: messages[0]!,
      messages,
      words: [],
      outcome: 'running',
      wasSignalled: false,
      isAlive: () => process.isAlive,
    };
  }

  function performRun(run: Run, signal: AbortSignal, work: Work) {
    return perform(world, run, run.messages.map(({ id }) => id).join('+'), signal, work);
  }

  async function* pieces(run: Run, meetFate: () => Promise<void>) {
    const text = compose(run, 'final', run.message.replies![0] ?? 1);
    const cut = prefixOf(run).length + 1;
    yield text.slice(0, cut);
    await world.sleep(PIECE_EVERY_MS);
    yield text.slice(cut, cut + 1);
    await meetFate();
    await world.sleep(PIECE_EVERY_MS);
    yield text.slice(cut + 1);
  }

  /** A question is about all the messages of its turn, so it changes with them. */
  function questionOf(run: Run) {
    const last = oracle.runs.findLast(
      ({ message, question }) => message === run.message && question,
    );
    const isSame = run.message.style === 'asks' && last?.messages.length === run.messages.length;
    return isSame ? last.question! : `${prefixOf(run)}${PARTS.question}0`;
  }

  async function answer(run: Run, turn: Turn<number[]>, meetFate: () => Promise<void>) {
    const { style, replies } = run.message;
    const { storeFaults } = world;
    turn.state = [...(turn.state ?? []), run.number];
    if (style === 'sends' || style === 'sendsAndStreams') {
      await turn.send(`${prefixOf(run)}${PARTS.send}0`);
      run.hasSent = true;
    }
    if (style === 'asks' || style === 'asksAnew') {
      run.question = questionOf(run);
      await turn.send({ text: run.question, channelData: BUTTONS });
    }
    if (style === 'streamsQuestion') await turn.stream([(run.question = questionOf(run))]);
    if (style === 'awaitsControl' || run.question) {
      if (!process.isAlive) await never();
      // A streamed question is stored by the wait itself, which starts its time only then.
      answers.waitBegan(run, style === 'streamsQuestion' ? storeFaults : world.storeFaults);
      try {
        const control = await turn.nextControl({ timeoutMs: LIMITS.awaitsControlMs });
        if (process.isAlive) answers.waitEnded(run, control?.text);
      } finally {
        run.wait!.until ??= world.now;
      }
    }
    const streams = style === 'streams' || style === 'sendsAndStreams';
    if (streams) await turn.stream(pieces(run, meetFate));
    for (const length of replies!.slice(streams ? 1 : 0)) turn.reply(compose(run, 'reply', length));
    if (!streams) await meetFate();
  }

  return {
    onMessage(_, turn) {
      if (!process.isAlive) return never();
      // Which of its own messages a runtime recognises is not among the promises.
      if (!find(turn.messages[0]!.text)) return undefined;
      const run = createRun(turn.messages.map((each) => find(each.text)!));
      oracle.turnBegan(run, turn.state ?? []);
      return performRun(run, turn.signal, (meetFate) => answer(run, turn, meetFate));
    },
    onControl({ text }, control) {
      if (!process.isAlive) return never();
      const message = find(text)!;
      const run = createRun([message]);
      oracle.controlBegan(run);
      answers.controlBegan(run, control.running);
      return performRun(run, control.signal, async (meetFate) => {
        control.reply(compose(run, 'reply', 1));
        if (message.order === 'forward') control.forward();
        if (message.order === 'cancel' && control.running) {
          // A turn that was claimed in the same commit may not have reached its handler yet.
          await new Promise((resolve) => nextTick(resolve));
          run.cancels = oracle.lastTurnBeside(message);
          control.cancel();
        }
        return meetFate();
      });
    },
  };
}
