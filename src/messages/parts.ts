/** Divides one payload into the native calls that an adapter's limits allow. */
import { HawserError } from '../core/errors.ts';
import { OptionsError } from '../core/options.ts';
import type { ChannelMessageAdapter, MessageLimits } from '../core/outbound.ts';
import type { ButtonRows, OutboundPayload, PartContent, PartPayload } from '../core/outbound.ts';
import type { Adapted, Piece } from './adapt.ts';
import { chunkText } from './chunk.ts';
import { fitsMessage } from './markdown/index.ts';

function cannotSend(adapter: ChannelMessageAdapter, what: string): HawserError {
  return new HawserError(
    'unsupported_payload',
    `The ${adapter.id} adapter cannot send ${what}.`,
    what === 'text' ? 'Send an attachment or a payload instead.' : 'Send text instead.',
  );
}

function checkText(text: string): void {
  if (typeof text !== 'string') throw new OptionsError('The text of a message must be a string.');
}

function chunksOf(text: string, adapter: ChannelMessageAdapter): string[] {
  checkText(text);
  const limit = adapter.limits?.text;
  return (limit ? chunkText(text, limit) : [text]).filter((chunk) => chunk.trim() !== '');
}

/** The adapter's own split, if it has one for this payload. */
function splitByAdapter(
  payload: OutboundPayload,
  max: number | undefined,
  limits: MessageLimits = {},
): Piece[] | undefined {
  const isOwn = max !== undefined && payload.channelData && payload.poll === undefined;
  return isOwn ? limits.splitText?.(payload, max) : undefined;
}

function piecesOf(payload: OutboundPayload, adapter: ChannelMessageAdapter): Piece[] {
  const { text = '', poll } = payload;
  checkText(text);
  // A mention may be in any part of a text that is split.
  const hasMentions = poll === undefined && payload.channelData?.mentions === true;
  const channelData = hasMentions ? { mentions: true } : undefined;
  return (
    splitByAdapter(payload, adapter.limits?.text?.max, adapter.limits) ??
    chunksOf(text, adapter).map((chunk) => ({ text: chunk, channelData }))
  );
}

function fitsCaption(piece: Piece, { limits = {}, markdown }: ChannelMessageAdapter): boolean {
  const { maxCaption: max, text: { unit = 'utf16' } = {} } = limits;
  if (limits.takesCaption?.(piece.text) === false) return false;
  if (max === undefined) return true;
  const { text, formatting } = piece;
  if (formatting) return fitsMessage({ text, formatting }, markdown!, { max, unit });
  return (splitByAdapter(piece, max, limits) ?? chunkText(piece.text, { max, unit })).length <= 1;
}

function toTextPart(piece: Piece, adapter: ChannelMessageAdapter): PartContent {
  if (piece.channelData || piece.formatting)
    return { kind: 'payload', text: piece.text, payload: piece };
  if (!adapter.send.text) throw cannotSend(adapter, 'text');
  return { kind: 'text', text: piece.text };
}

function toMediaPart(mediaUrl: string, adapter: ChannelMessageAdapter, text = ''): PartContent {
  if (!adapter.send.media) throw cannotSend(adapter, 'attachments');
  return { kind: 'media', text, mediaUrl };
}

/** `adapter`, with its `goesAlone` told the types that the application gave. */
export function withMediaTypes(
  adapter: ChannelMessageAdapter,
  mediaTypes: Readonly<Record<string, string>> | undefined,
): ChannelMessageAdapter {
  const { limits } = adapter;
  if (!mediaTypes || !limits?.goesAlone) return adapter;
  const goesAlone = (url: string): boolean => limits.goesAlone!(url, mediaTypes[url]);
  return { ...adapter, limits: { ...limits, goesAlone } };
}

/** The attachments that can go with a payload's text, and the parts that carry the rest. */
function groupAttachments(
  mediaUrls: readonly string[],
  adapter: ChannelMessageAdapter,
): { leading: string[]; rest: PartContent[] } {
  const { limits } = adapter;
  const leading: string[] = [];
  const rest: PartContent[] = [];
  let group: string[] | undefined = leading;
  for (const mediaUrl of mediaUrls) {
    if (limits?.goesAlone?.(mediaUrl)) {
      rest.push(toMediaPart(mediaUrl, adapter));
      group = undefined;
    } else if (group && group.length < (limits?.maxAttachments ?? Infinity)) group.push(mediaUrl);
    else {
      group = [mediaUrl];
      rest.push({ kind: 'payload', text: '', payload: { text: '', mediaUrls: group } });
    }
  }
  return { leading, rest };
}

/** Buttons and polls belong under the end of the text. */
function structuredParts(
  payload: OutboundPayload,
  pieces: Piece[],
  adapter: ChannelMessageAdapter,
): PartContent[] {
  const { mediaUrls = [], poll } = payload;
  const kind = poll === undefined ? 'payload' : 'poll';
  if (!adapter.send[kind]) throw cannotSend(adapter, kind === 'poll' ? 'polls' : 'channelData');
  // A poll holds no attachment, so they all follow it.
  const { leading, rest } =
    kind === 'poll'
      ? { leading: [], rest: mediaUrls.map((mediaUrl) => toMediaPart(mediaUrl, adapter)) }
      : groupAttachments(mediaUrls, adapter);
  const final = pieces.at(-1);
  const canEndWithText = final && (leading.length === 0 || fitsCaption(final, adapter));
  const { text, channelData, formatting }: Piece = canEndWithText ? pieces.pop()! : { text: '' };
  const earlier = pieces.map((piece) => toTextPart(piece, adapter));
  if (kind === 'poll') return [...earlier, { kind, poll, text }, ...rest];
  const last = {
    ...payload,
    text,
    mediaUrls: payload.mediaUrls && leading,
    channelData: { ...payload.channelData, ...channelData },
    formatting,
  };
  return [...earlier, { kind, payload: last, text }, ...rest];
}

/** `rendered` takes the place of the payload's text. */
export function partsOf(
  payload: OutboundPayload,
  adapter: ChannelMessageAdapter,
  rendered?: readonly Piece[],
): PartContent[] {
  const { mediaUrls = [], channelData, poll } = payload;
  if (!Array.isArray(mediaUrls)) throw new OptionsError('mediaUrls must be a list of addresses.');
  const pieces = rendered ? [...rendered] : piecesOf(payload, adapter);
  const hasFormattedCaption = mediaUrls.length > 0 && pieces[0]?.formatting !== undefined;
  if (poll !== undefined || channelData || hasFormattedCaption)
    return structuredParts(payload, pieces, adapter);

  // Text that fits one call is the first attachment's caption.
  const isCaption =
    mediaUrls.length > 0 &&
    pieces.length === 1 &&
    !adapter.limits?.goesAlone?.(mediaUrls[0]) &&
    fitsCaption(pieces[0]!, adapter);
  const caption = isCaption ? pieces.pop()!.text : '';
  return [
    ...pieces.map((piece) => toTextPart(piece, adapter)),
    ...mediaUrls.map((mediaUrl, n) => toMediaPart(mediaUrl, adapter, n === 0 ? caption : '')),
  ];
}

/**
 * The attachments of a question with buttons go ahead of it. Its buttons are then on its last part,
 * and on a plain message, from which they can be removed. Without text, one attachment stays to hold them.
 */
export function partsOfQuestion(
  payload: OutboundPayload,
  adapter: ChannelMessageAdapter,
  rendered?: readonly Piece[],
): PartContent[] {
  const { text = rendered?.[0]?.text ?? '', mediaUrls, channelData } = payload;
  if (!channelData?.buttons || !Array.isArray(mediaUrls))
    return partsOf(payload, adapter, rendered);
  checkText(text);
  const ahead = text.trim() === '' ? mediaUrls.slice(0, -1) : mediaUrls;
  return [
    ...partsOf({ mediaUrls: ahead }, adapter),
    ...partsOf({ ...payload, mediaUrls: mediaUrls.slice(ahead.length) }, adapter, rendered),
  ];
}

/** `channelData.ephemeral` says who may see a payload, so every part of it must have that. */
export function forSameViewer(part: PartContent, { channelData }: OutboundPayload): PartContent {
  const ephemeral = channelData?.ephemeral;
  if (!ephemeral) return part;
  if (part.kind === 'poll')
    throw new OptionsError('A poll cannot be ephemeral, as everyone would see it. Use buttons.');
  const { text } = part;
  const payload: PartPayload =
    part.kind === 'payload'
      ? part.payload
      : { text, mediaUrls: part.kind === 'media' ? [part.mediaUrl] : undefined };
  const marked = { ...payload, channelData: { ...payload.channelData, ephemeral } };
  return { kind: 'payload', text, payload: marked };
}

/** What an edit is to show, unless the content is empty, and the posts for the `rest` of a long text. */
export function toEdit(
  { payload, rendered }: Adapted,
  adapter: ChannelMessageAdapter,
  mayOverflow: boolean,
): { shown?: Pick<Piece, 'text' | 'formatting'> & { buttons: ButtonRows }; rest: PartContent[] } {
  const [first, ...later] =
    rendered ?? chunksOf(payload.text ?? '', adapter).map((text) => ({ text }));
  if (!first) return { rest: [] };
  const buttons = (payload.channelData?.buttons ?? []) as ButtonRows;
  if (later.length === 0) return { shown: { ...first, buttons }, rest: [] };
  if (mayOverflow)
    return { shown: { ...first, buttons: [] }, rest: partsOf(payload, adapter, later) };
  throw new HawserError(
    'too_long',
    'The new text does not fit in one message.',
    'Shorten it, or send a new message.',
  );
}
