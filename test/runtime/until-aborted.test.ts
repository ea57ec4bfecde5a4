import { getEventListeners } from 'node:events';
import { expect, test } from 'vitest';
import { untilAborted } from '../../src/actors/turns/until-aborted.ts';

test('a wait that is aborted leaves no listener, though its work never ends', async () => {
  const controller = new AbortController();
  const signal = AbortSignal.any([controller.signal]);
  const waiting = untilAborted(signal, () => new Promise(() => {}));
  controller.abort(new Error('too late'));
  await expect(waiting).rejects.toThrow('too late');
  expect(getEventListeners(signal, 'abort')).toEqual([]);
});
