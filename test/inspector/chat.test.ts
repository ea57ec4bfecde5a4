// What operators are told of chat events, changes and files.
import { PermanentError, PlatformMessageRejectedError } from 'hawser';
import { createOperator } from 'hawser/inspector';
import { expect, it } from 'vitest';
import { gate, startBot } from '../support/chat-platform.ts';
import { createScreen } from '../turns/screen.ts';

const bytes = Buffer.from('the bytes of a file');

it('lists each change, file and chat event that was set aside, in words', async () => {
  const screen = createScreen();
  screen.before = () => Promise.reject(new PlatformMessageRejectedError('No.'));
  const bot = await startBot({
    message: screen.message,
    onMessage(_, turn) {
      turn.sendTo({ endpoint: 'chat~default', id: 'hall' }, { files: [{ name: 'ü.pdf', bytes }] });
      turn.edit('menu', { markdown: 'Closed' });
      turn.delete({ id: '7' });
      turn.react('👍');
    },
    onEvent({ kind }) {
      if (kind !== 'undelivered') throw new PermanentError('Broken.');
    },
  });
  await bot.say('/go', { id: '8', isInteraction: true });
  const reaction = { kind: 'reaction', emoji: '🔥', added: false, target: { id: '7' } };
  const common = { id: 'r', conversation: { id: 'room' }, author: { id: 'ann' } };
  await bot.context.ingress.admitEvent({ ...reaction, ...common });
  await bot.clock.advance(0);
  const letters = [];
  for await (const letter of createOperator(bot.store).letters()) letters.push(letter);
  expect(letters.map(({ kind, text, summary }) => `${kind}: ${text ?? summary}`).sort()).toEqual([
    'chat: reaction 🔥 removed from 7 by ann',
    'delete: Delete message 7',
    'dismiss: Stop waiting for an answer to the command 8',
    'edit: Edit "menu": Closed',
    'failure: reaction 🔥 removed from 7 by ann: Broken.',
    'react: React to message 8 with 👍',
    'send: Files: ü.pdf',
  ]);
  expect(JSON.stringify(letters)).not.toContain(bytes.toString('base64'));
});

it('says that a conversation waits for a deletion', async () => {
  const [screen, answer] = [createScreen(), gate()];
  screen.before = () => answer.opened;
  const bot = await startBot({
    message: screen.message,
    onMessage: (message, turn) => turn.delete(message),
  });
  await bot.say('go');
  const findings = await createOperator(bot.store).why('room');
  answer.open();
  expect(findings.map(({ problem }) => problem)).toContainEqual(
    expect.stringMatching(/^Deletion /),
  );
});
