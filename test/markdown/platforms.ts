import { markdown as discord } from '../../src/adapters/discord/render.ts';
import { markdown as ntfy } from '../../src/adapters/ntfy/render.ts';
import { markdown as slack } from '../../src/adapters/slack/render.ts';
import { markdown as telegram } from '../../src/adapters/telegram/render.ts';
import type { MarkdownRenderer } from '../../src/core/markdown.ts';
import { plainRenderer } from '../../src/messages/markdown/index.ts';
import { readCommonMark } from './read-commonmark.ts';
import { readDiscord } from './read-discord.ts';
import { readSlack } from './read-slack.ts';
import { readTelegram } from './read-telegram.ts';
import { Reading, type Reader } from './reading.ts';

interface Platform {
  name: string;
  renderer: MarkdownRenderer;
  unit: 'utf16' | 'bytes';
  read: Reader;
}

const readPlain: Reader = ({ text }) => Object.assign(new Reading(), { text });

export const PLATFORMS: Platform[] = [
  { name: 'plain text', renderer: plainRenderer, unit: 'utf16', read: readPlain },
  { name: 'Telegram', renderer: telegram, unit: 'utf16', read: readTelegram },
  { name: 'Discord', renderer: discord, unit: 'utf16', read: readDiscord },
  { name: 'Slack', renderer: slack, unit: 'bytes', read: readSlack },
  { name: 'ntfy', renderer: ntfy, unit: 'bytes', read: readCommonMark },
];
