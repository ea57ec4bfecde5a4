/** A platform that can do everything, and shows what its users would see. */
import { PlatformMessageRejectedError } from 'hawser';
import { readDataUrl } from '../../src/adapter-kit/attachments.ts';
import { accepted, sendMethods, withCapabilities } from '../../src/adapter-kit/outbound.ts';

const toHtml = (nodes) =>
  nodes
    .map(({ type, text, children = [] }) => {
      if (type === 'strong') return `<b>${toHtml(children)}</b>`;
      return (text ?? toHtml(children)) + (type === 'paragraph' ? '\n' : '');
    })
    .join('');

export function createScreen() {
  const messages = new Map();
  const calls: string[] = [];
  const contexts = [];
  let count = 0;

  async function record(call: string, context) {
    calls.push(call);
    contexts.push(context);
    await screen.before?.(call);
  }

  const find = (id: string) => {
    const found = messages.get(id.split(':')[0]);
    if (!found) throw new PlatformMessageRejectedError(`There is no message ${id}.`);
    return found;
  };

  const message = withCapabilities(
    {},
    {
      id: 'chat',
      limits: { text: { max: 60, unit: 'utf16' }, maxCaption: 20, maxAttachments: 2 },
      live: { throttleMs: 0 },
      markdown: {
        render: (blocks) => ({ text: toHtml(blocks).trim(), formatting: { html: true } }),
      },
      buttons: {
        limits: { perRow: 2, rows: 2, label: 10 },
        hasLinks: true,
        findProblem: (rows) =>
          rows.flat().some((b) => b.value === 'bad') ? 'No bad ones.' : undefined,
      },
      send: sendMethods(async (context, { channelData, mediaUrls = [], formatting }) => {
        const { text, to } = context;
        await record(`post ${text}`, context);
        const read = async (url) => {
          if (url.startsWith('http')) return url;
          const file = await readDataUrl(url);
          return { name: file.name, type: file.type, bytes: Buffer.from(await file.arrayBuffer()) };
        };
        const files = await Promise.all(mediaUrls.map(read));
        const id = `p${++count}`;
        messages.set(id, {
          to,
          text,
          formatting,
          buttons: channelData?.buttons,
          files,
          reactions: [],
        });
        return accepted([id]);
      }),
      async edit(context) {
        const { messageId, text, formatting, buttons } = context;
        await record(`edit ${messageId} ${text}`, context);
        Object.assign(find(messageId), { text, formatting }, buttons && { buttons });
      },
      async delete(context) {
        await record(`delete ${context.messageId}`, context);
        messages.delete(context.messageId.split(':')[0]);
      },
      actions: {
        react: (context) => record(`react ${context.messageId} ${context.emoji}`, context),
        dismiss: (context) => record(`dismiss ${context.messageId}`, context),
      },
    },
  );

  const screen = {
    message,
    calls,
    contexts,
    before: undefined as ((call: string) => unknown) | undefined,
    shown: () => [...messages.values()],
    texts: () => [...messages.values()].map(({ text }) => text),
  };
  return screen;
}
