/** The headers of a publication. */

/** In base64 it stays within the 8 KiB that proxies commonly allow a header. */
export const MAX_CAPTION_BYTES = 4095;

/** ntfy decodes RFC 2047 in any header, so text that only looks encoded must be encoded too. */
export function encodeHeader(value: string): string {
  const isPlain = /^[ -~]*$/.test(value) && !value.includes('=?');
  return isPlain ? value : `=?UTF-8?B?${Buffer.from(value).toString('base64')}?=`;
}

/** After decoding a caption, ntfy turns each backslash and `n` into a line break, and has no escape for it. */
export function takesCaption(text: string): boolean {
  return !text.includes('\\n');
}

export function toHeaders(
  tags: string,
  { silent, plain }: { silent?: boolean | undefined; plain?: boolean | undefined },
  formatting: object | undefined,
): Record<string, string> {
  return {
    tags,
    ...(silent && { priority: 'low' }),
    ...(formatting && !plain && { markdown: 'yes' }),
  };
}
