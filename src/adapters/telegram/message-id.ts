/**
 * Our ids for Telegram's messages. Most are the bare number. A button press is `<message>:<press>`,
 * and a message sent to a group that has moved is `<message>@<new chat>`, so that whoever holds
 * either id can still quote, edit or react to the right message.
 */

export function movedId(messageId: number, chatId: string): string {
  return `${messageId}@${chatId}`;
}

/** Where the message with this id is. `message_id` is NaN for an id that is not ours. */
export function locate(id: string, to: string): { chat_id: string; message_id: number } {
  const [, number, chat = to] = /^(\d+)(?::.+|@(-?\d+))?$/.exec(id) ?? [];
  return { chat_id: chat, message_id: Number(number) };
}
