/** Short ways to write a schedule of the `events` family by hand. */
import type { Chat, Place } from './places.ts';
import { play } from './run.ts';
import {
  CALM,
  type Answers,
  type Deed,
  type Schedule,
  type Step,
  type Timing,
} from './schedule.ts';

export const sayIn = (chat: Chat, ...script: Deed[]): Step => ({ type: 'message', chat, script });
export const say = (...script: Deed[]) => sayIn('a/x', ...script);
export const wait = (ms: number): Step => ({ type: 'wait', ms });
export const crash = (downMs = 0): Step => ({ type: 'crash', downMs });
export const retry: Step = { type: 'retry', index: undefined };
export const type = (text: 'stop' | ' YES '): Step => ({
  type: 'type',
  chat: 'a/x',
  author: 'ann',
  text,
});

export const reply: Deed = { type: 'reply', isLow: false };
export const failForGood: Deed = { type: 'fail', by: 'permanent' };
export const forget = (withShared = false) => ({ type: 'forget', withShared }) as const;
export const add = (counter: 'all' | 'own', ms = 0): Deed => ({ type: 'add', counter, ms });
export const steps = (ms = 0, throwsOnce = false): Deed => ({
  type: 'steps',
  ms,
  areParallel: false,
  throwsOnce,
});
export const schedule = (when: Timing, name = 's') => ({ type: 'schedule', name, when }) as const;
export const unschedule = { type: 'unschedule', name: 's' } as const;
export const inMs = (ms: number): Timing => ({ type: 'in', ms });
export const everyMinute: Timing = { type: 'cron', minutes: 1 };

export const answer = (ms: number, choice = 0, author: 'ann' | 'bob' = 'ann') => ({
  ms,
  choice,
  author,
});
export function ask(timeoutMs: number | undefined, ...answers: Answers) {
  return { type: 'ask', name: 'p', timeoutMs, from: 'ann', answers } satisfies Deed;
}

/** The application does it from outside a turn. */
export const outside = (call: object, place: Place = 'a/x') => ({ ...call, place }) as Step;

export function playWritten(
  list: Step[],
  rest?: Partial<Schedule>,
  tamper?: Parameters<typeof play>[1],
) {
  return play({ ...CALM, ...rest, steps: list.map((step) => ({ step, atOnce: false })) }, tamper);
}
