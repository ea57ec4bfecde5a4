/**
 * Each of these lets its holder act as the app, or pass for Slack. A `trigger_id` or `action_token`
 * does not: it soon expires, and is of no use without the bot's token.
 */
const SECRET = ['token', 'response_url', 'response_urls', 'bot_access_token', 'interactivity'];

/** A copy that is safe to store as `raw`. Deeper members are left alone, since an app names some of them. */
export function withoutCredentials(payload: object): object {
  return Object.fromEntries(Object.entries(payload).filter(([key]) => !SECRET.includes(key)));
}
