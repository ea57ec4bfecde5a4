// From a frame on a socket to the stored receipt of its reply.
import { startChatBot } from '../workload/chat-bot.mjs';
import { rateOf } from '../workload/events.mjs';

export default async function run(settings) {
  const bot = await startChatBot(settings);
  const rate = await rateOf(settings.events, () => bot.converse());
  await bot.stopAndVerify();
  return { rate };
}
