/** The `messages` family: a bot that replies, streams and waits, and has no `onEvent`. */
import { AnswerOracle } from './answer-oracle.ts';
import { createBot } from './bot.ts';
import type { Cast, Stage } from './cast.ts';
import type { Written } from './disk.ts';
import { ACCOUNTS, type Schedule, type Step, type Upset } from './schedule.ts';
import { SendOracle } from './send-oracle.ts';
import { simulate } from './simulation.ts';
import { TurnOracle } from './turn-oracle.ts';

type Own = Exclude<Step, Upset>;

function createCast(stage: Stage): Cast<Own> {
  const { world } = stage;
  const turns = new TurnOracle(world);
  const sends = new SendOracle(world, turns);
  const { said } = turns;

  function take(step: Own) {
    const account = stage.accountFor(step.account);
    if (step.type === 'press') {
      const { conversation, back } = step;
      const pressed = sends.questionsIn({ account, conversation }).at(-1 - back);
      said.push({ id: `c${said.length}`, account, conversation, order: 'forward', pressed });
    } else {
      const { type, ...content } = step;
      said.push({ ...content, id: `${type[0]}${said.length}`, account });
    }
    stage.publish(step.type, said.at(-1)!);
  }

  function committed(writes: Written[]) {
    for (const account of ACCOUNTS) {
      const own = writes.filter(
        ({ address }) => address.direction === 'in' && address.accountId === account,
      );
      const entries = own.flatMap((each) => (each.name === 'append' ? each.request.entries : []));
      const ids = entries.flatMap(({ row }) => row?.id ?? []);
      if (entries.length > 0) turns.appended(ids, stage.source(account).covered());
      if (own.some((each) => each.name === 'exchange' && each.request.writes.length > 0))
        turns.committed(account);
    }
  }

  return {
    said,
    inbound: turns,
    outbound: sends,
    createBot: (process) => createBot(world, turns, new AnswerOracle(world, turns), process),
    take,
    committed,
    crashing: () => turns.crashing(),
    judge() {
      turns.judge();
      sends.judge();
    },
  };
}

/** Resolves to the world as the schedule left it. Its `violation` is the verdict. */
export const play = (schedule: Schedule) => simulate(schedule, createCast);
