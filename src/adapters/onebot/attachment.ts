/** Attachments as the segments that carry them. */
import { unescape } from 'node:querystring';
import { nameOfDataUrl } from '../../adapter-kit/attachments.ts';
import type { Segment } from '../../core/message.ts';

/** A script's extension says nothing about what it serves. */
const SCRIPT = /^(php|aspx?|ashx|jsp|cgi|do)$/;
/** How PDF and ZIP files begin in base64, for an attachment that has no name. */
const SIGNATURES = { pdf: 'base64://JVBERi', zip: 'base64://UEsDB' };

function nameOf(mediaUrl: string): string {
  if (/^data:/i.test(mediaUrl)) return nameOfDataUrl(mediaUrl);
  if (mediaUrl.startsWith('base64://')) {
    const known = Object.entries(SIGNATURES).find(([, start]) => mediaUrl.startsWith(start));
    return known ? `file.${known[0]}` : '';
  }
  const isAddress = /^(https?|file):/i.test(mediaUrl) && URL.canParse(mediaUrl);
  return unescape((isAddress ? new URL(mediaUrl).pathname : mediaUrl).split(/[/\\]/).at(-1)!);
}

/** The type of the segment that carries a file. */
export function typeOf(mediaUrl: string, mediaType?: string): string {
  const mime = (mediaType ?? /^data:([a-z]+\/[^;,]*)/i.exec(mediaUrl)?.[1])?.toLowerCase();
  // QQ cannot show a drawing.
  if (mime === 'image/svg+xml') return 'file';
  const family = mime?.split('/')[0];
  if (family === 'image' || family === 'video') return family;
  if (family) return family === 'audio' ? 'record' : 'file';
  const extension = /\.(\d?[a-z][a-z\d]{0,9})$/.exec(nameOf(mediaUrl).toLowerCase())?.[1];
  if (extension === undefined || SCRIPT.test(extension)) return 'image';
  // go-cqhttp names a received picture `<hash>.image`.
  if (/^(png|apng|jpe?g|jfif|gif|webp|bmp|image)$/.test(extension)) return 'image';
  if (/^(mp4|mov|mkv|webm)$/.test(extension)) return 'video';
  return /^(mp3|amr|silk|wav|ogg|m4a|flac)$/.test(extension) ? 'record' : 'file';
}

/** QQ shows nothing else of a message that has a file, a video or a voice recording in it. */
export function goesAlone(mediaUrl: string, mediaType?: string): boolean {
  return typeOf(mediaUrl, mediaType) !== 'image';
}

export function toAttachment(mediaUrl: string, mediaType?: string): Segment {
  const type = typeOf(mediaUrl, mediaType);
  const file = mediaUrl.replace(/^data:[^,]*;base64,/i, 'base64://');
  // NapCat gives a file that it fetches a random name, with no extension.
  return { type, data: type === 'file' ? { file, name: nameOf(mediaUrl) || 'file' } : { file } };
}
