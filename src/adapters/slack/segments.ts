/** The pieces of a message: its text, its files, and what is forwarded or attached. */
import { toMediaSegment } from '../../adapter-kit/attachments.ts';
import type { Segment } from '../../core/message.ts';
import type { Attachment, SlackMessage } from './payloads.ts';
import { fromSlackText } from './text.ts';

function filesOf({ files = [] }: Pick<SlackMessage, 'files'>): Segment[] {
  return files.map(({ id, mimetype, name, size }) =>
    toMediaSegment({
      kind: 'file',
      value: id,
      mime_type: mimetype,
      file_name: name ?? undefined,
      size,
    }),
  );
}

/** The words of a block, at any depth. Each text object is a line, and the runs of rich text share one. */
function wordsOf(block: unknown): string {
  const { type, text, url, fields = [], elements = [] } = Object(block);
  if (type === 'actions') return '';
  if (typeof text === 'string') return type === 'mrkdwn' ? fromSlackText(text) : text;
  if (type === 'link') return String(url);
  const isLine = /^rich_text_(section|quote|preformatted)$/.test(type);
  const parts = (text ? [text] : []).concat(fields, elements).map(wordsOf);
  return parts.filter(Boolean).join(isLine ? '' : '\n');
}

function textOf(attachment: Attachment): string {
  const { pretext, title, text, fields = [], blocks = [], fallback = '' } = attachment;
  const pairs = fields.map((field) => [field.title, field.value].filter(Boolean).join(': '));
  const own = fromSlackText([pretext, title, text, ...pairs].filter(Boolean).join('\n'));
  return own || wordsOf({ elements: blocks }) || fromSlackText(fallback);
}

function fromAttachment(attachment: Attachment): Segment[] {
  const { is_share, is_msg_unfurl, author_id: id, author_name: displayName } = attachment;
  const text = textOf(attachment);
  const url = attachment.from_url ?? attachment.title_link;
  const files = filesOf(attachment);
  if (!is_share && !is_msg_unfurl)
    return text ? [{ type: 'embed', data: { text, url } }, ...files] : files;
  const actor = id ? { id, displayName } : undefined;
  const entries = [{ actor, segments: [{ type: 'text', data: { text } }] }];
  return [{ type: 'forward', data: { text, url, entries } }, ...files];
}

export function segmentsOf(message: SlackMessage): Segment[] {
  const { text, attachments = [] } = message;
  return [
    ...(text ? [{ type: 'text', data: { text: fromSlackText(text) } }] : []),
    ...filesOf(message),
    ...attachments.flatMap(fromAttachment),
  ];
}
