import { codeOf, messageOf, PlatformMessageNotDispatchedError } from '../../core/errors.ts';
import { exchange, type JsonApi } from '../../messages/json-api.ts';
import type { SlackClient } from './client.ts';

/** Hands Slack a file's bytes. Nobody sees it until it is shared, so any failure is safe to retry. */
export async function stageFile(
  api: JsonApi,
  client: SlackClient,
  file: File,
  signal: AbortSignal | undefined,
): Promise<{ id: string; title: string }> {
  try {
    const { upload_url, file_id } = await client.call<{ upload_url: string; file_id: string }>(
      'files.getUploadURLExternal',
      { filename: file.name, length: file.size },
      signal,
    );
    const body = await file.arrayBuffer();
    const headers = { 'content-type': 'application/octet-stream' };
    const { response } = await exchange(api, upload_url, { method: 'POST', headers, body, signal });
    if (!response.ok) throw new Error(`Slack answered an upload with HTTP ${response.status}.`);
    return { id: file_id, title: file.name };
  } catch (error) {
    throw codeOf(error) === 'message_rejected'
      ? error
      : new PlatformMessageNotDispatchedError(messageOf(error));
  }
}
