import { PlatformMessageRejectedError } from '../../core/errors.ts';

/** Slack takes only names. These are the reactions that a handler for several platforms may use. */
const NAMES = new Map(
  Object.entries({
    '👍': '+1',
    '👎': '-1',
    '👀': 'eyes',
    '✅': 'white_check_mark',
    '✔': 'heavy_check_mark',
    '❌': 'x',
    '⚠': 'warning',
    '❓': 'question',
    '⏳': 'hourglass_flowing_sand',
    '❤': 'heart',
    '🎉': 'tada',
    '🔥': 'fire',
    '🚀': 'rocket',
    '💯': '100',
    '⭐': 'star',
    '⚡': 'zap',
    '👌': 'ok_hand',
    '👏': 'clap',
    '👋': 'wave',
    '🙏': 'pray',
    '🤔': 'thinking_face',
    '😁': 'grin',
    '😂': 'joy',
    '😢': 'cry',
  }),
);

export function toEmojiName(emoji: string): string {
  const name = NAMES.get(emoji.replaceAll('\uFE0F', '')) ?? emoji.replace(/^:|:$/g, '');
  if (name !== '' && !/\p{Extended_Pictographic}/u.test(name)) return name;
  throw new PlatformMessageRejectedError(
    `Slack takes a reaction by name. Write ${JSON.stringify(emoji)} as its name, such as :taco:.`,
  );
}
