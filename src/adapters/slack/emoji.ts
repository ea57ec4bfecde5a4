import { PlatformMessageRejectedError } from '../../core/errors.ts';

/** Slack takes only names. These are the reactions that a handler for several platforms may use. */
const NAMES = new Map(
  Object.entries({
    '👍': '+1',
    '👎': '-1',
    '👀': 'eyes',
    '✅': 'white_check_mark',
    '✔': 'heavy_check_mark',
    '☑': 'ballot_box_with_check',
    '❌': 'x',
    '⚠': 'warning',
    '❓': 'question',
    '❗': 'exclamation',
    '⏳': 'hourglass_flowing_sand',
    '⌛': 'hourglass',
    '❤': 'heart',
    '💔': 'broken_heart',
    '💙': 'blue_heart',
    '💚': 'green_heart',
    '💜': 'purple_heart',
    '🎉': 'tada',
    '🔥': 'fire',
    '🚀': 'rocket',
    '💯': '100',
    '⭐': 'star',
    '✨': 'sparkles',
    '⚡': 'zap',
    '👌': 'ok_hand',
    '👏': 'clap',
    '👋': 'wave',
    '🙏': 'pray',
    '🙌': 'raised_hands',
    '💪': 'muscle',
    '🤝': 'handshake',
    '🤞': 'crossed_fingers',
    '✋': 'hand',
    '✌': 'v',
    '☝': 'point_up',
    '👆': 'point_up_2',
    '👇': 'point_down',
    '✍': 'writing_hand',
    '👈': 'point_left',
    '👉': 'point_right',
    '👊': 'facepunch',
    '✊': 'fist',
    '🤘': 'the_horns',
    '🤙': 'call_me_hand',
    '🫶': 'heart_hands',
    '💅': 'nail_care',
    '🙋': 'raising_hand',
    '🙇': 'bow',
    '🤷': 'shrug',
    '🤦': 'face_palm',
    '🫡': 'saluting_face',
    '🤔': 'thinking_face',
    '😀': 'grinning',
    '😃': 'smiley',
    '😄': 'smile',
    '😁': 'grin',
    '😆': 'laughing',
    '😅': 'sweat_smile',
    '😂': 'joy',
    '🤣': 'rolling_on_the_floor_laughing',
    '🙂': 'slightly_smiling_face',
    '🙃': 'upside_down_face',
    '😉': 'wink',
    '😊': 'blush',
    '😇': 'innocent',
    '🥰': 'smiling_face_with_3_hearts',
    '😍': 'heart_eyes',
    '🤩': 'star-struck',
    '😘': 'kissing_heart',
    '😎': 'sunglasses',
    '🤓': 'nerd_face',
    '🥳': 'partying_face',
    '🤗': 'hugging_face',
    '😐': 'neutral_face',
    '😕': 'confused',
    '🙄': 'face_with_rolling_eyes',
    '😬': 'grimacing',
    '😮': 'open_mouth',
    '😱': 'scream',
    '🤯': 'exploding_head',
    '😴': 'sleeping',
    '😞': 'disappointed',
    '😢': 'cry',
    '😭': 'sob',
    '😡': 'rage',
    '🤬': 'face_with_symbols_on_mouth',
    '🤮': 'face_vomiting',
    '🤡': 'clown_face',
    '💩': 'hankey',
    '💀': 'skull',
    '👻': 'ghost',
    '🤖': 'robot_face',
    '🙈': 'see_no_evil',
    '🏆': 'trophy',
    '🎂': 'birthday',
    '🎁': 'gift',
    '🎯': 'dart',
    '💡': 'bulb',
    '📌': 'pushpin',
    '📝': 'memo',
    '🔒': 'lock',
    '🔔': 'bell',
    '🐛': 'bug',
    '🚨': 'rotating_light',
    '🚫': 'no_entry_sign',
    '🛑': 'octagonal_sign',
    '➕': 'heavy_plus_sign',
    '➖': 'heavy_minus_sign',
    '⬆': 'arrow_up',
    '⬇': 'arrow_down',
    '🔴': 'red_circle',
    '🟡': 'large_yellow_circle',
    '🟢': 'large_green_circle',
    '☕': 'coffee',
    '🍵': 'tea',
    '🍕': 'pizza',
    '🍻': 'beers',
    '🛒': 'shopping_trolley',
    '📦': 'package',
  }),
);

const EMOJI = new Map([...NAMES].map(([emoji, name]) => [name, emoji]))
  .set('thumbsup', '👍')
  .set('thumbsdown', '👎');

/** Slack numbers these from 2. */
const SKIN_TONES = ['🏻', '🏼', '🏽', '🏾', '🏿'];

export function toEmojiName(emoji: string): string {
  const tone = SKIN_TONES.findIndex((each) => emoji.endsWith(each));
  const known = NAMES.get(emoji.replace(/\uFE0F|\p{Emoji_Modifier}/gu, ''));
  if (known) return tone < 0 ? known : `${known}::skin-tone-${tone + 2}`;
  const name = emoji.replace(/^:|:$/g, '');
  if (name !== '' && !/\p{Extended_Pictographic}/u.test(name)) return name;
  throw new PlatformMessageRejectedError(
    `Slack takes a reaction by name. Write ${JSON.stringify(emoji)} as its name, such as :taco:.`,
  );
}

/** The emoji as a keyboard types it, or else `:name:`. */
export function fromEmojiName(name: string): string {
  const [base = '', tone] = name.split('::skin-tone-');
  const emoji = EMOJI.get(base);
  if (!emoji) return `:${name}:`;
  const selector = /\p{Emoji_Presentation}/u.test(emoji) ? '' : '\uFE0F';
  return emoji + (SKIN_TONES[Number(tone) - 2] ?? selector);
}
