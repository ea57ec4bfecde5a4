/** Reads a streamed reply, and shows it as a draft meanwhile. */
import { describeError, HawserError } from '../../core/errors.ts';
import { OptionsError } from '../../core/options.ts';
import { createPreview, type PreviewOptions } from '../sender/preview.ts';
import { untilAborted } from './until-aborted.ts';

export type TextSource = AsyncIterable<string> | Iterable<string> | ReadableStream<string>;

export function checkSource(source: TextSource): void {
  const isIterable = Symbol.asyncIterator in Object(source) || Symbol.iterator in Object(source);
  if (isIterable && typeof source !== 'string') return;
  throw new OptionsError(
    'turn.stream takes an async iterable of strings. For one string, use turn.reply.',
  );
}

interface StreamOptions extends Omit<PreviewOptions, 'draftId'> {
  id: string;
  signal: AbortSignal;
  hasDraft: boolean;
  onPiece: () => void;
}

/** Resolves to the whole text, and to the id of the draft that it is to replace. */
export async function readStream(
  source: TextSource,
  { id, signal, hasDraft, onPiece, ...options }: StreamOptions,
): Promise<{ text: string; draftId: string | undefined }> {
  const { environment } = options.outbox;
  const preview = createPreview({ ...options, draftId: `${id}.draft` });
  let text = '';

  async function read(): Promise<void> {
    for await (const piece of source) {
      if (signal.aborted) return;
      if (typeof piece !== 'string')
        throw new OptionsError('turn.stream takes strings. Map each piece to its text.');
      text += piece;
      if (hasDraft) preview.update(text);
      onPiece();
    }
  }

  try {
    await untilAborted(signal, read);
  } catch (cause) {
    preview.end('cancelled');
    signal.throwIfAborted();
    const error = new HawserError(
      'stream_incomplete',
      `The streamed reply broke off (${describeError(cause)}).`,
      'Its text was not sent as final.',
      { cause },
    );
    const about = { id, to: options.place.to };
    environment.report({ type: 'sender.incomplete', ...about, error: environment.toFault(error) });
    throw error;
  }
  const draftId = await untilAborted(signal, () => preview.seal()).catch((error: unknown) => {
    preview.end('cancelled');
    throw error;
  });
  preview.end('finalized');
  return { text, draftId: hasDraft ? draftId : undefined };
}
