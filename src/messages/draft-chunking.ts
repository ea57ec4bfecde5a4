const BREAKS = ['paragraph', 'newline', 'sentence'] as const;
const DEFAULT_TEXT_LIMIT = 4000;

/** How much text a draft grows by, in characters, and where it prefers to break. */
export interface DraftChunking {
  minChars: number;
  maxChars: number;
  breakPreference: (typeof BREAKS)[number];
}

interface StreamingConfig {
  textChunkLimit?: number;
  streaming?: {
    preview?: { chunk?: { minChars?: number; maxChars?: number; breakPreference?: string } };
  };
}

type ChannelConfig = StreamingConfig & { accounts?: Record<string, StreamingConfig | undefined> };

function positiveInt(value: number | undefined, fallback: number): number {
  const isNumber = typeof value === 'number' && !Number.isNaN(value);
  return Math.max(1, Math.floor(isNumber ? value : fallback));
}

/**
 * How much text a draft should grow by. `cfg` is `{ channels: { [channelId]: ... } }`, or the
 * channel's own config; an account's settings are under `accounts[accountId]`. The account's
 * `streaming.preview.chunk` block replaces the channel's whole. `fallbackLimit` caps the size, in
 * characters, where no `textChunkLimit` is set (default 4000).
 */
export function resolveChannelDraftStreamingChunking(
  cfg: unknown,
  channelId: string,
  accountId?: string | null,
  options: { fallbackLimit?: number | undefined } = {},
): DraftChunking {
  const root = Object(cfg) as ChannelConfig & {
    channels?: Record<string, ChannelConfig | undefined>;
  };
  const channel = root.channels ? root.channels[channelId] : root;
  const account = channel?.accounts?.[accountId?.trim() || 'default'];
  const chunk = account?.streaming?.preview?.chunk ?? channel?.streaming?.preview?.chunk;
  const limits = [account?.textChunkLimit, channel?.textChunkLimit, options.fallbackLimit];
  const given = limits.find((limit) => typeof limit === 'number' && limit > 0);
  const textLimit = positiveInt(given, DEFAULT_TEXT_LIMIT);
  const maxChars = Math.min(positiveInt(chunk?.maxChars, 800), textLimit);
  return {
    minChars: Math.min(positiveInt(chunk?.minChars, 200), maxChars),
    maxChars,
    breakPreference: BREAKS.find((name) => name === chunk?.breakPreference) ?? 'paragraph',
  };
}
