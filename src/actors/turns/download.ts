import type { ContentFailure, MediaRef } from '../../core/content.ts';
import { HawserError } from '../../core/errors.ts';
import { PermanentError } from '../../core/permanent-error.ts';
import { OptionsError } from '../../core/options.ts';
import { toContentRequest } from '../content/lookups.ts';
import type { Attachment } from './events.ts';
import type { TurnScope } from './scope.ts';

const WHERE = 'turn.download';

const NO_BYTES: ContentFailure = {
  status: 'unsupported',
  code: 'no_bytes',
  message: 'The adapter gives only its address, which turn.resolveContent returns.',
};

/** A file that is gone or too large stays so, and must not hold up its conversation with retries. */
function toError({ status, code, message = code }: ContentFailure): Error {
  const problem = `${WHERE}: the attachment could not be fetched (${message})`;
  if (status === 'failed' || status === 'expired')
    return new HawserError('download_failed', `${problem}.`, 'The turn can be retried.');
  return new PermanentError(`${problem}. Catch this error to tell the sender.`);
}

/** `turn.download`. */
export async function download(
  { host, origin, running }: TurnScope,
  signal: AbortSignal,
  attachment: Attachment,
): Promise<Buffer> {
  const { media }: Partial<Attachment> = Object(attachment);
  if (!media) throw new OptionsError(`${WHERE} takes one of message.attachments.`);
  const request = toContentRequest(WHERE, {
    kind: 'media',
    conversation: origin.conversation,
    media,
  });
  request.options.asBytes = true;
  const found = await host.lookups.resolve(request, signal);
  running.keepAlive();
  if (found.status !== 'resolved') throw toError(found);
  const { kind, value } = found.value as MediaRef;
  if (kind !== 'base64') throw toError(NO_BYTES);
  return Buffer.from(value, 'base64');
}
