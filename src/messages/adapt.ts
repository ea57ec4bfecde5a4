/** Turns content into what one adapter takes. What its platform lacks becomes text. */
import { HawserError } from '../core/errors.ts';
import type { MarkdownBlock, MarkdownInline } from '../core/markdown.ts';
import type { Button, ButtonRows, ChannelMessageAdapter } from '../core/outbound.ts';
import type { OutboundPayload, PartPayload } from '../core/outbound.ts';
import type { SentContent } from './content.ts';
import { toMediaUrl } from './files.ts';
import { parseMarkdown, plainRenderer, renderDraft, splitMarkdown } from './markdown/index.ts';

/** As much text as one message holds, with what it needs to be shown. */
export type Piece = Pick<PartPayload, 'channelData' | 'formatting'> & { text: string };

export interface Adapted {
  payload: OutboundPayload;
  /** Rendered Markdown, in place of the payload's text. */
  rendered?: readonly Piece[] | undefined;
  /** The size of `rendered` as JSON. */
  bytes?: number | undefined;
}

type Rendering = Omit<Adapted, 'payload'>;

/** A line of text that stands in for a button or a file. */
interface Line {
  text: string;
  url?: string | undefined;
}

/** Content is adapted at the call, to refuse it there, and the commit needs the same again. A hook's changes make a copy. */
const remembered = new WeakMap<SentContent, Adapted>();

/** A broadcast gives the same Markdown at each call, and a long one takes milliseconds to render. */
const lastRendered = new WeakMap<ChannelMessageAdapter, { source: string; result: Rendering }>();

function badButtons({ id }: ChannelMessageAdapter, problem: string): HawserError {
  return new HawserError('bad_buttons', `These buttons cannot be sent on ${id}.`, problem);
}

function toLine({ label, value, url }: Button): Line {
  if (url !== undefined) return { text: `${label}: `, url };
  return { text: value === label ? `• ${label}` : `• ${label}: ${value}` };
}

/** A row that is too wide goes on in the next. */
function layOut(given: ButtonRows, adapter: ChannelMessageAdapter): ButtonRows {
  const { limits } = adapter.buttons!;
  const { perRow } = limits;
  const rows = given.flatMap((row) =>
    Array.from({ length: Math.ceil(row.length / perRow) }, (_, n) =>
      row.slice(n * perRow, (n + 1) * perRow),
    ),
  );
  if (rows.length > limits.rows)
    throw badButtons(adapter, `It shows ${limits.rows} rows of ${perRow}. Use fewer.`);
  if (rows.flat().some(({ label }) => label.length > limits.label))
    throw badButtons(adapter, `Use labels of up to ${limits.label} characters.`);
  const problem = adapter.buttons!.findProblem?.(rows);
  if (problem !== undefined) throw badButtons(adapter, problem);
  return rows;
}

function adaptButtons(
  given: ButtonRows,
  adapter: ChannelMessageAdapter,
): { rows: ButtonRows; lines: Line[] } {
  const { buttons } = adapter;
  const isShown = ({ url }: Button): boolean =>
    buttons !== undefined && (url === undefined || buttons.hasLinks === true);
  const shown = given.map((row) => row.filter(isShown));
  return {
    rows: shown.flat().length > 0 ? layOut(shown, adapter) : [],
    lines: given.flat().flatMap((button) => (isShown(button) ? [] : toLine(button))),
  };
}

function toParagraph(lines: Line[]): MarkdownBlock {
  const children = lines.flatMap(({ text, url }, n): MarkdownInline[] => [
    { type: 'text', text: n === 0 ? text : `\n${text}` },
    ...(url ? [{ type: 'link', url, children: [{ type: 'text', text: url }] } as const] : []),
  ]);
  return { type: 'paragraph', children };
}

/** The first message's worth of Markdown that is still being written, if that shows anything yet. */
export function toDraftPiece(markdown: string, adapter: ChannelMessageAdapter): Piece | undefined {
  const draft = renderDraft(markdown, adapter.markdown ?? plainRenderer, adapter.limits?.text);
  return adapter.markdown ? draft : draft && { text: draft.text };
}

function render(content: SentContent, lines: Line[], adapter: ChannelMessageAdapter): Piece[] {
  if (content.isDraft) return [toDraftPiece(content.markdown!, adapter) ?? []].flat();
  const blocks = [
    ...parseMarkdown(content.markdown!),
    ...(lines.length > 0 ? [toParagraph(lines)] : []),
  ];
  const pieces = splitMarkdown(blocks, adapter.markdown ?? plainRenderer, adapter.limits?.text);
  return adapter.markdown ? pieces : pieces.map(({ text }) => ({ text }));
}

function renderOnce(
  content: SentContent,
  lines: Line[],
  adapter: ChannelMessageAdapter,
): Rendering {
  const source = JSON.stringify([content.markdown, content.isDraft, lines]);
  const last = lastRendered.get(adapter);
  if (last?.source === source) return last.result;
  const rendered = render(content, lines, adapter);
  const result = { rendered, bytes: Buffer.byteLength(JSON.stringify(rendered)) };
  lastRendered.set(adapter, { source, result });
  return result;
}

function adaptAnew(content: SentContent, adapter: ChannelMessageAdapter): Adapted {
  const { markdown, files = [], buttons = [], isDraft: _, ...payload } = content;
  const { rows, lines } = adaptButtons(buttons, adapter);
  if (rows.length > 0) payload.channelData = { ...payload.channelData, buttons: rows };
  for (const file of files) {
    if ('url' in file && !adapter.send.media) lines.push({ text: '', url: file.url });
    else payload.mediaUrls = [...(payload.mediaUrls ?? []), toMediaUrl(file)];
  }

  // Only `send.payload` takes several attachments, and `channelData` selects it.
  const mayGroup = adapter.send.payload && (adapter.limits?.maxAttachments ?? 1) > 1;
  if (mayGroup && files.length > 1 && payload.mediaUrls) payload.channelData ??= {};

  const { rendered, bytes }: Rendering =
    markdown === undefined ? {} : renderOnce(content, lines, adapter);
  if (!rendered && lines.length > 0) {
    const list = lines.map(({ text, url = '' }) => text + url).join('\n');
    payload.text = payload.text ? `${payload.text}\n\n${list}` : list;
  }
  const isBlank = (rendered?.[0]?.text ?? String(payload.text ?? '')).trim() === '';
  if (rows.length > 0 && isBlank && !payload.mediaUrls?.length)
    throw badButtons(adapter, 'Buttons go under something. Add text, markdown or a file.');
  return { payload, rendered, bytes };
}

/** Throws if the platform would refuse the content's buttons. */
export function adapt(content: SentContent, adapter: ChannelMessageAdapter): Adapted {
  if (content.markdown === undefined && !content.files && !content.buttons)
    return { payload: content };
  if (!remembered.has(content)) remembered.set(content, adaptAnew(content, adapter));
  return remembered.get(content)!;
}
