import { Bot, InlineKeyboard, webhookCallback } from 'grammy';
import { describe, expect, it, onTestFinished } from 'vitest';
import { serve } from '../support/http.ts';
import { faults, FORUM, startTelegram, TOKEN, WRONG_TOKEN } from '../support/telegram-server.ts';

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
