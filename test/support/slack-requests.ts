/** The requests that the fake Slack makes to an app that receives over HTTP. */
import { createHmac } from 'node:crypto';

export const SLACK_SIGNING_SECRET = 'signing-made-up-for-the-fake';

export function signForSlack(
  body: string,
  { secret = SLACK_SIGNING_SECRET, at = Date.now() } = {},
) {
  const time = String(Math.floor(at / 1000));
  const signature = createHmac('sha256', secret).update(`v0:${time}:${body}`).digest('hex');
  return { 'x-slack-request-timestamp': time, 'x-slack-signature': `v0=${signature}` };
}

/** `type` is that of the envelope that Socket Mode would use. With no answer, `status` is 0. */
export async function postToSlackApp(url: string, type: string, payload: unknown) {
  const json = JSON.stringify(payload);
  const form = type === 'slash_commands' ? JSON.parse(json) : { payload: json };
  const isJson = type === 'events_api';
  const body = isJson ? json : String(new URLSearchParams(form));
  const contentType = isJson ? 'application/json' : 'application/x-www-form-urlencoded';
  const headers = { 'content-type': contentType, ...signForSlack(body) };
  try {
    const response = await fetch(url, { method: 'POST', headers, body });
    return { status: response.status, text: await response.text() };
  } catch {
    return { status: 0, text: '' };
  }
}
