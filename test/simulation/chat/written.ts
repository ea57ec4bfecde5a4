/** Short ways to write a schedule of the `chat` family by hand. */
import type { Chat } from '../events/places.ts';
import { play } from './run.ts';
import { CALM, type Deed, type Schedule, type Sort, type Step } from './schedule.ts';

export const hear = (sort: Sort, script: Deed[] = [], chat: Chat = 'a/x'): Step => ({
  type: 'say',
  chat,
  sort,
  script,
});
export const say = (...script: Deed[]) => hear('message', script);
export const wait = (ms: number): Step => ({ type: 'wait', ms });

// Every reply has the same name, at which every change is aimed.
export const reply = (parts = 1, file?: number): Deed => ({
  type: 'reply',
  name: 'n',
  parts,
  file,
});
export const change = (type: 'edit' | 'delete' | 'react'): Deed => ({ type, name: 'n' });
export const typing = (ms: number): Deed => ({ type: 'typing', ms });

export function playWritten(
  list: Step[],
  rest?: Partial<Schedule>,
  tamper?: Parameters<typeof play>[1],
) {
  return play({ ...CALM, ...rest, steps: list.map((step) => ({ step, atOnce: false })) }, tamper);
}
