/** Does one deed of a script, and notes what the oracles are to expect if the run commits. */
import { PermanentError, type Turn } from '../../../src/index.ts';
import { never } from '../fate.ts';
import type { World } from '../world.ts';
import { BAD_STATEMENTS, INSERT, prefixOf } from './data-oracle.ts';
import type { Run } from './ledger.ts';
import type { Oracles } from './oracles.ts';
import { addressAt } from './places.ts';
import { CHOICES, type Deed } from './schedule.ts';

const CRASH_DOWN_MS = 100;

interface Scene {
  world: World;
  oracles: Oracles;
  run: Run;
  turn: Turn<number[]>;
}

const priorityOf = ({ isLow }: { isLow: boolean }) => (isLow ? 'low' : 'normal');

async function pause({ world, run }: Scene, ms: number) {
  if (ms > 0) await world.sleep(ms);
  if (!run.isAlive()) await never();
}

async function takeStep(scene: Scene, name: string, ms: number, throwsOnce: boolean) {
  const { run, turn, oracles } = scene;
  const value = await turn.step(name, async ({ key }) => {
    if (!run.isAlive()) await never();
    const isFirst = oracles.steps.called(run, name, key);
    await pause(scene, ms);
    if (isFirst && throwsOnce) throw new Error('The step failed.');
    // JSON changes a date, so even the first run can tell which form it was given.
    const result = { label: run.item.label, run: run.number, date: new Date(0) };
    oracles.steps.returned(run, name, result);
    return result;
  });
  oracles.steps.resolved(run, name, value);
}

/** `index` is the deed's place in its script. */
export async function doDeed(scene: Scene, deed: Deed, index: number) {
  const { world, run, turn } = scene;
  const { ledger, timers, questions, sends, data } = scene.oracles;
  const { place, isQuiet, wasRetried, runs } = run.item;
  const label = `r${run.number}.${index}`;
  const onCommit = (effect: () => unknown) => void run.effects.push(effect);

  switch (deed.type) {
    case 'reply':
      turn.reply(label, { name: label, priority: priorityOf(deed) });
      return onCommit(() => sends.owe({ word: label, name: label, place, isLow: deed.isLow, run }));
    case 'sendTo':
      turn.sendTo(addressAt(deed.place), label, { name: label, priority: priorityOf(deed) });
      return onCommit(() =>
        sends.owe({ word: label, name: label, place: deed.place, isLow: deed.isLow, run }),
      );
    case 'dispatch': {
      turn.dispatch(addressAt(deed.place), { name: 'inside', data: { label } });
      const shown = { kind: 'app', name: 'inside', label };
      return onCommit(() =>
        ledger.owe({ label, place: deed.place, shown, position: 'last', isQuiet }),
      );
    }
    case 'schedule': {
      const { when, timer } = timers.plan(label, place, deed.name, deed.when);
      turn.schedule(deed.name, when);
      return onCommit(() => timers.set({ ...timer, isQuiet }));
    }
    case 'unschedule':
      turn.unschedule(deed.name);
      return onCommit(() => timers.cancel(place, deed.name));
    case 'ask': {
      const { name, timeoutMs } = deed;
      const from = place === 'local/x' ? undefined : deed.from;
      const answers = [...deed.answers];
      const calledAt = world.moment;
      turn.ask(name, label, { choices: CHOICES[name], timeoutMs, from, data: { label } });
      const deadline = calledAt.wall + (timeoutMs ?? Infinity);
      onCommit(() => sends.owe({ word: label, name, place, isLow: false, run }));
      return onCommit(() =>
        questions.asked({ label, place, name, from, calledAt, deadline, answers, isQuiet }),
      );
    }
    case 'unask':
      turn.unask(deed.name);
      return onCommit(() => questions.close(place, deed.name));
    case 'steps': {
      const first = takeStep(scene, `step ${index}a`, deed.ms * 2, false);
      if (!deed.areParallel) await first;
      await Promise.all([first, takeStep(scene, `step ${index}b`, deed.ms, deed.throwsOnce)]);
      return;
    }
    case 'add': {
      const key = deed.counter === 'own' ? `${prefixOf(place)}count` : deed.counter;
      const count = (await turn.shared.get<number>(key)) ?? 0;
      await pause(scene, deed.ms);
      turn.shared.set(key, count + 1);
      return onCommit(() => data.added(run, key, count));
    }
    case 'insert':
      turn.sql(INSERT, [run.number]);
      return onCommit(() => data.inserted(run));
    case 'badSql':
      if (wasRetried || (runs[0] !== run && !deed.isLasting)) return;
      run.hasBadSql = true;
      turn.sql(INSERT, [run.number]);
      return turn.sql(BAD_STATEMENTS[deed.flaw]);
    case 'forget':
      run.forgets = { withShared: deed.withShared || run.forgets?.withShared === true };
      return turn.forget({ sharedPrefix: deed.withShared ? prefixOf(place) : undefined });
    case 'fail':
      if (wasRetried) return;
      if (deed.by === 'throwing') throw new Error('It failed.');
      run.isPermanent = deed.by === 'permanent';
      if (run.isPermanent) throw new PermanentError('It cannot be done.');
      world.crash(CRASH_DOWN_MS);
      return never();
  }
}
