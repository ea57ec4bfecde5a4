import type { Command } from '../core/message.ts';

const COMMAND = /^\/([\p{L}\p{N}_-]{1,64})(?:@(\w+))?(?:\s|$)/u;

/** Reads `/name args`. `/name@bot` is a command only for the bot that is called `botName`. */
export function parseCommand(text: string, botName?: string): Command | undefined {
  const [head, name, addressee] = COMMAND.exec(text) ?? [];
  if (!head || (addressee && addressee.toLowerCase() !== botName?.toLowerCase())) return undefined;
  return { name: name!, args: text.slice(head.length).trim() };
}
