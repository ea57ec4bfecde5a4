/** How the text of a payload with a parse mode is fitted to Telegram's limits. */
import { createWarnOnce } from '../../core/warn-once.ts';
import type { Logger } from '../../core/logger.ts';
import type { MessageLimits } from '../../core/outbound.ts';
import { chunkText } from '../../messages/chunk.ts';
import { SYNTAXES, type ParseMode } from './formatting.ts';
import { splitMarkup } from './split.ts';

/** Telegram counts characters. UTF-16 units are never fewer, however it counts them. */
export const TEXT_LIMIT = { max: 4096, unit: 'utf16' } as const;

export function isParseMode(value: unknown): value is ParseMode {
  return typeof value === 'string' && Object.hasOwn(SYNTAXES, value);
}

/** What to send when Telegram has refused a part's markup: its source, unless only its text fits. */
export function toPlainText(source: string, parseMode: ParseMode, max: number): string {
  return source.length <= max ? source : (SYNTAXES[parseMode].parse(source)?.text ?? source);
}

export function createSplitText(logger: Logger): NonNullable<MessageLimits['splitText']> {
  const warnOnce = createWarnOnce(logger);
  return ({ text = '', channelData: { parseMode, mentions } = {} }, max) => {
    if (!isParseMode(parseMode)) return undefined;
    const markup = SYNTAXES[parseMode].parse(text);
    // Whether a short text is malformed is left to Telegram, which may know newer markup.
    const parts =
      (markup && splitMarkup(markup, SYNTAXES[parseMode], max)) ??
      (text.length <= max ? [text] : undefined);
    if (parts) return parts.map((part) => ({ text: part, channelData: { parseMode, mentions } }));

    if (max === TEXT_LIMIT.max) {
      warnOnce(
        'A long text is malformed or too complex to split, and is sent without formatting. Close its tags, and escape what is not markup.',
        { parseMode },
      );
    }
    return chunkText(text, { ...TEXT_LIMIT, max })
      .filter((part) => part.trim() !== '')
      .map((part) => ({ text: part, channelData: { parseMode: undefined, mentions } }));
  };
}
