import { expect, test } from 'vitest';
import { createEnvironment, observeTogether } from '../../src/actors/queue/environment.ts';

test('an inbox and an outbox report one fault of their store, which lasts until both can write', () => {
  const [inbox, outbox] = [createEnvironment<never>({}), createEnvironment<never>({})];
  const heard: string[] = [];
  observeTogether([inbox, outbox], ({ type }) => heard.push(type));
  const error = new Error('The disk is full.');
  inbox.noteWrite({ error });
  outbox.noteWrite({ error });
  inbox.noteWrite();
  expect(heard).toEqual(['store.failed']);
  outbox.noteWrite();
  expect(heard).toEqual(['store.failed', 'store.restored']);
});
