import { Bot, InlineKeyboard, InputFile, webhookCallback } from 'grammy';
import { describe, expect, it, onTestFinished } from 'vitest';
import { deferred } from '../endpoint/harness.ts';
import { serve } from '../support/http.ts';
import { BOT, faults, FORUM, GROUP, startTelegram } from '../support/telegram-server.ts';
import { TOKEN, WRONG_TOKEN } from '../support/telegram-server.ts';

async function grammyBot() {
  const server = await startTelegram();
  const bot = new Bot(TOKEN, { client: { apiRoot: server.url } });
  bot.on('message:text', async (context) => {
    await context.replyWithChatAction('typing');
    await context.react('👍');
    await context.reply(`${context.from.first_name} said ${context.message.text}`, {
      reply_markup: new InlineKeyboard().text('Yes', 'yes'),
    });
  });
  bot.on('callback_query:data', async (context) => {
    await context.answerCallbackQuery();
    await context.editMessageText(`pressed ${context.callbackQuery.data}`);
  });
  return { server, bot };
}

describe('the fake Telegram, as grammY finds it', () => {
  it('holds a conversation by polling, and forgets what was confirmed', async () => {
    const { server, bot } = await grammyBot();
    const running = bot.start();
    onTestFinished(() => bot.stop().then(() => running));
    server.post('hello', { chat: FORUM, is_topic_message: true, message_thread_id: 3 });
    await expect.poll(server.texts).toEqual(['Test said hello']);
    expect(server.sent[0]).toMatchObject({ chat: FORUM, message_thread_id: 3 });
    server.press(server.sent[0], 'yes');
    await expect.poll(server.texts).toEqual(['pressed yes']);
    await expect.poll(server.unconfirmed).toEqual([]);
  });

  it('holds a conversation by webhook, under the secret token', async () => {
    const { server, bot } = await grammyBot();
    const { url } = await serve(webhookCallback(bot, 'http', { secretToken: 'shared' }));
    await bot.api.setWebhook(url, { secret_token: 'shared' });
    server.post('hello');
    await expect.poll(server.texts).toEqual(['Test said hello']);
    await expect(bot.api.getUpdates()).rejects.toMatchObject({ error_code: 409 });
  });

  it('tells of commands, mentions, members, reactions, files and payments', async () => {
    const server = await startTelegram();
    const bot = new Bot(TOKEN, { client: { apiRoot: server.url } });
    const seen: unknown[] = [];
    const prices = [{ label: 'Tea', amount: 50 }];
    bot.command('buy', (context) => context.replyWithInvoice('Tea', 'A pot', 'tea', 'XTR', prices));
    bot.on('::mention', (context) => seen.push(context.entities('mention')[0].text));
    bot.on(':new_chat_members:me', () => seen.push('added'));
    bot.on(':left_chat_member', () => seen.push('left'));
    bot.on('my_chat_member', ({ myChatMember }) => seen.push(myChatMember.new_chat_member.status));
    bot.on('chat_member', () => seen.push('not asked for'));
    bot.on('message_reaction', (context) => {
      const { emojiAdded, emojiRemoved } = context.reactions();
      seen.push(`+${emojiAdded.join()} -${emojiRemoved.join()}`);
    });
    bot.on(':file', async (context) => seen.push((await context.getFile()).file_size));
    bot.preCheckoutQuery('tea', (context) => context.answerPreCheckoutQuery(true));
    bot.on(':successful_payment', ({ msg }) => seen.push(msg.successful_payment.total_amount));
    const running = bot.start({
      allowed_updates: ['message', 'my_chat_member', 'message_reaction', 'pre_checkout_query'],
    });
    onTestFinished(() => bot.stop().then(() => running));
    await expect.poll(server.isHoldingPoll).toBe(true);

    server.join(BOT);
    server.leave();
    const message = server.post('hello @fake_bot', { chat: GROUP });
    server.react(message, '👍');
    server.react(message, '👀');
    server.postPhoto(Buffer.from('picture'));
    server.postFile({ name: 'a.csv', bytes: Buffer.from('1,2') });
    server.post('/buy@fake_bot');
    await expect.poll(() => server.sent.length).toBe(1);
    expect(await server.pay()).toMatchObject({ ok: true });
    await expect
      .poll(() => seen)
      .toEqual(['member', 'added', 'left', '@fake_bot', '+👍 -', '+👀 -👍', 7, 3, 50]);
  });

  it('shows uploads, entities, buttons, reactions and the menu, and can hold an answer', async () => {
    const { server, bot } = await grammyBot();
    const bytes = Buffer.from([0, 255, 13, 10]);
    const entities = [{ type: 'bold', offset: 0, length: 3 } as const];
    const reply_markup = new InlineKeyboard().text('Yes', 'y').url('Web', 'https://a.example/');
    const released = deferred();
    server.fail('sendDocument', faults.holdAnswer(released.promise));
    const options = { caption: 'old', caption_entities: entities, reply_markup };
    const sending = bot.api.sendDocument(7, new InputFile(bytes, 'a b.pdf'), options);
    const buttons = [[{ value: 'y' }, { url: 'https://a.example/' }]];
    await expect
      .poll(server.shown)
      .toMatchObject([{ text: 'old', entities, buttons, file: { name: 'a b.pdf', bytes } }]);
    released.resolve();
    const sent = await sending;
    expect(await bot.api.getFile(sent.document.file_id)).toMatchObject({ file_size: 4 });

    const edit = (more: object) => bot.api.editMessageCaption(7, sent.message_id, more);
    await expect(edit(options)).rejects.toThrow('not modified');
    await edit({ caption: 'old' });
    expect(server.shown()).toMatchObject([{ text: 'old', entities: [], buttons: [] }]);
    await bot.api.setMessageReaction(7, sent.message_id, [{ type: 'emoji', emoji: '🎉' }]);
    expect(server.reactionsTo(sent)).toEqual(['🎉']);
    const commands = [{ command: 'start', description: 'Begin' }];
    await bot.api.setMyCommands(commands);
    expect(await bot.api.getMyCommands()).toEqual(commands);
  });

  it('refuses in the shapes that grammY understands', async () => {
    const { server, bot } = await grammyBot();
    const stranger = new Bot(WRONG_TOKEN, { client: { apiRoot: server.url } });
    await expect(stranger.api.getMe()).rejects.toMatchObject({
      name: 'GrammyError',
      error_code: 401,
    });
    server.fail('sendMessage', faults.rateLimit(3));
    server.migrate(-1, -2);
    await expect(bot.api.sendMessage(7, 'x')).rejects.toMatchObject({
      parameters: { retry_after: 3 },
    });
    await expect(bot.api.sendMessage(-1, 'x')).rejects.toMatchObject({
      parameters: { migrate_to_chat_id: -2 },
    });
  });
});
