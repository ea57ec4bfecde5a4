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

function whole(value: number | undefined, fallback: number): number {
  return Math.max(
    1,
    Math.floor(typeof value === 'number' && !Number.isNaN(value) ? value : fallback),
  );
}

function limitOf(...limits: (number | undefined)[]): number {
  return whole(
    limits.find((limit) => typeof limit === 'number' && limit > 0),
    DEFAULT_TEXT_LIMIT,
  );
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
  const textLimit = limitOf(
    account?.textChunkLimit,
    channel?.textChunkLimit,
    options.fallbackLimit,
  );
  const maxChars = Math.min(whole(chunk?.maxChars, 800), textLimit);
  return {
    minChars: Math.min(whole(chunk?.minChars, 200), maxChars),
    maxChars,
    breakPreference: BREAKS.find((name) => name === chunk?.breakPreference) ?? 'paragraph',
  };
}
