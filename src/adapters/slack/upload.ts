import { requestJson, type HttpApi } from '../../adapter-kit/http.ts';
import { fromHttpStatus, UnavailableError } from '../../adapter-kit/http-failure.ts';
import { codeOf, messageOf, PlatformMessageNotDispatchedError } from '../../core/errors.ts';
import { PlatformMessageRejectedError } from '../../core/errors.ts';
import type { SlackClient } from './client.ts';

/** Uploads a file's bytes. Nobody sees it until it is shared, so any failure is safe to retry. */
export async function stageFile(
  api: HttpApi,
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
    const init = { method: 'POST', headers, body, signal };
    const { response } = await requestJson(api, upload_url, init);
    if (response.ok) return { id: file_id, title: file.name };
    const message = `Slack answered an upload with HTTP ${response.status}.`;
    // Each try gets a new address, so only a refused size is final.
    const goesByStatus = response.status === 413 || response.headers.has('retry-after');
    throw goesByStatus ? fromHttpStatus(response, { message, now: api.now() }) : new Error(message);
  } catch (error) {
    if (error instanceof UnavailableError) {
      const { message, retryAfterMs } = error;
      throw new PlatformMessageRejectedError(message, { retryable: true, retryAfterMs });
    }
    throw codeOf(error) === 'message_rejected'
      ? error
      : new PlatformMessageNotDispatchedError(messageOf(error));
  }
}
