/** The `chat` family: a bot that edits, deletes, reacts, uploads and types, and hears more than messages. */
import type { InboundEvent } from '../../../src/index.ts';
import type { Cast, Stage } from '../cast.ts';
import { addressAt, fitToAccounts, partsOf } from '../events/places.ts';
import { ACCOUNTS, type AccountName, type Upset } from '../schedule.ts';
import { simulate } from '../simulation.ts';
import type { Said } from '../turn-oracle.ts';
import { addressOf, type World } from '../world.ts';
import { createBot } from './bot.ts';
import { createCommitReader } from './commits.ts';
import { InboxOracle } from './inbox-oracle.ts';
import { OutboxOracle } from './outbox-oracle.ts';
import { createPlatform } from './platform.ts';
import type { EVENT_KINDS, Schedule, Step } from './schedule.ts';

function detailsOf(kind: (typeof EVENT_KINDS)[number], target: { id: string }) {
  if (kind === 'reaction') return { kind, emoji: '👍', added: true, target };
  if (kind === 'delete') return { kind, target };
  if (kind === 'platform') return { kind, name: 'payment' };
  return { kind, member: { id: 'ann' }, isMe: false };
}

function createCast(stage: Stage, schedule: Schedule): Cast<Exclude<Step, Upset>> {
  const { world } = stage;
  const said: Said[] = [];
  const inbox = new InboxOracle(world);
  const outbox = new OutboxOracle(world, inbox);
  const eventIds = new Set<string>();

  function say({ chat: place, sort: wanted, script }: Extract<Step, { type: 'say' }>) {
    const label = `m${said.length}`;
    const { account, id, threadId } = partsOf(place);
    const latest = outbox.latestIn(place);
    const sort = wanted === 'press' && !latest ? 'message' : wanted;
    const common = { conversation: { id, threadId }, author: { id: 'ann' }, raw: { label } };
    const message: Said = { id: label, account: account as AccountName, conversation: id };
    let about: string | undefined;
    if (sort === 'message' || sort === 'command' || sort === 'press') {
      message.pressed = sort === 'press' ? latest : undefined;
      message.content = { ...common, control: sort === 'press' };
      if (sort === 'command') message.content.isInteraction = true;
      about = message.pressed?.id ?? label;
    } else {
      const target = { id: latest?.id ?? `before-${label}` };
      // The first event of each kind has the id of the bot's own message, as an echo would.
      const isFirst = !eventIds.has(`${sort} ${target.id}`);
      eventIds.add(`${sort} ${target.id}`);
      const event = { ...common, ...detailsOf(sort, target), id: isFirst ? target.id : label };
      message.event = event as InboundEvent;
      about = sort === 'reaction' ? target.id : undefined;
      if (sort === 'reaction' && latest) world.reached.add('reaction to our own message');
    }
    inbox.add({ label, sort, place, script, about, sends: [] });
    said.push(message);
    stage.publish(`${sort} in ${place}:`, message);
  }

  function retryAll() {
    for (const account of ACCOUNTS) {
      for (const direction of ['in', 'out'] as const) {
        const queue = stage.running?.process.store.queue(addressOf(account, direction));
        for (const { id } of world.rows(account, direction, 'failed'))
          queue?.resubmit({ now: world.clock.now(), id }).catch(() => world.log('retry refused'));
      }
    }
  }

  return {
    said,
    inbound: inbox,
    outbound: outbox,
    adapt: createPlatform(world, schedule, inbox, outbox),
    createBot: (process) => createBot(world, inbox, process),
    take(step) {
      if (step.type === 'say') return say(step);
      if (step.type === 'retry') return retryAll();
      const forgetting = stage.running?.runtime.forget(addressAt(step.chat));
      return void forgetting?.catch(() => world.log('forget refused'));
    },
    committed: createCommitReader(stage, said, inbox, outbox),
    judge() {
      inbox.judge();
      outbox.judge();
    },
  };
}

/** Resolves to the world as the schedule left it. `tamper` can put a fault into it first. */
export function play(given: Schedule, tamper?: (world: World) => void) {
  const schedule = fitToAccounts(given);
  return simulate(schedule, (stage) => {
    tamper?.(stage.world);
    return createCast(stage, schedule);
  });
}
