import type { MediaRef } from '../../core/content.ts';
import type { Segment } from '../../core/message.ts';
import type { Attachment } from './events.ts';

function kindOf(type: string | undefined): Attachment['kind'] {
  if (type === 'image' || type === 'video' || type === 'audio') return type;
  // OneBot's name for a voice message.
  return type === 'record' ? 'audio' : 'file';
}

/** Each segment that has `media` is an attachment. An adapter may have stored segments of any shape. */
export function attachmentsIn(segments: readonly Segment[]): Attachment[] {
  return [segments].flat().flatMap((segment) => {
    const media = segment?.data?.media as MediaRef | undefined;
    if (typeof media?.value !== 'string') return [];
    const { file_name: name, mime_type: type, size } = media;
    // A picture that was sent as a file is still a picture.
    return {
      kind: kindOf(segment.type === 'file' ? type?.split('/')[0] : segment.type),
      name,
      type,
      size,
      media,
    };
  });
}
