import type { Starter } from '../../adapter-kit/starter.ts';

export function configText(platform: string, { options }: Starter, handlerFile: string): string {
  return `# yaml-language-server: $schema=node_modules/hawser/hawser.schema.json
store: bot.db
handler: ./${handlerFile}
adapters:
  ${platform}:
${options.map((line) => `    ${line}\n`).join('')}`;
}

const TYPESCRIPT_HEAD = `import type { Message, Turn } from 'hawser';

/** Runs for each message, in order within its conversation. If it throws, it is tried again. */
export default async function onMessage(message: Message, turn: Turn<{ count: number }>) {`;

const JAVASCRIPT_HEAD = `/**
 * Runs for each message, in order within its conversation. If it throws, it is tried again.
 *
 * @param {import('hawser').Message} message
 * @param {import('hawser').Turn<{ count: number }>} turn
 */
export default async function onMessage(message, turn) {`;

const REPLY = 'turn.reply(`#${count}: ${message.text}`); // committed with the state';
const PRINT = 'console.log({ count, text: message.text }); // can be repeated after a crash';

export function handlerText({ replies }: Starter, typescript: boolean): string {
  return `${typescript ? TYPESCRIPT_HEAD : JAVASCRIPT_HEAD}
  const count = (turn.state?.count ?? 0) + 1;
  turn.state = { count }; // JSON, per conversation
  ${replies ? REPLY : PRINT}
}
`;
}
