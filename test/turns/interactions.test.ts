/** A platform shows that it awaits the answer to a command, so every way of giving none must tell it. */
import { PermanentError } from 'hawser';
import { expect, test } from 'vitest';
import { aborted } from '../channels/harness.ts';
import { startBot } from '../support/chat-platform.ts';
import { createScreen } from './screen.ts';

const fail = () => Promise.reject(new PermanentError('Broken.'));
const choices = [{ label: '/go', value: 'go' }];
const stoppable = {
  onMessage: (_, turn) => aborted(turn.signal),
  isControl: ({ text }) => text === 'stop',
  onControl: (_, control) => control.cancel(),
};

test.each([
  ['fails for good', { onMessage: fail }, ['/go']],
  ['fails for good, with an onEvent', { onMessage: fail, onEvent() {} }, ['/go']],
  ['fails in onControl', { isControl: () => true, onControl: fail, onEvent() {} }, ['/go']],
  ['has no handler', { onMessage: undefined, onEvent() {} }, ['/go']],
  ['is cancelled', stoppable, ['/go', 'stop']],
  [
    'answers a question',
    { onMessage: (_, turn) => turn.ask('q', 'Well?', { choices }), onEvent() {} },
    ['ask', '/go'],
  ],
])('an interaction that %s is dismissed', async (_, handlers, texts) => {
  const screen = createScreen();
  const bot = await startBot({ message: { ...screen.message, buttons: undefined }, ...handlers });
  for (const text of texts) await bot.say(text, { id: text, isInteraction: text === '/go' });
  await bot.clock.advance(1000);
  expect(screen.calls.filter((call) => call.startsWith('dismiss'))).toEqual(['dismiss /go']);
});
