/** How the fake Slack checks and shows a message's blocks. */

const unescape = (text: string) =>
  text.replaceAll('&lt;', '<').replaceAll('&gt;', '>').replaceAll('&amp;', '&');

const hasRepeats = (ids: unknown[]) =>
  new Set(ids.filter(Boolean)).size < ids.filter(Boolean).length;

/** Every object within a block, the block included. */
function nodesOf(node) {
  if (!(node instanceof Object)) return [];
  return [node, ...Object.values(node).flatMap(nodesOf)];
}

function isValid(block) {
  const { type, text, elements = [], block_id = '' } = block;
  if (text?.text.length > 3000 || block_id.length > 255) return false;
  if (type === 'rich_text') return nodesOf(block).every((node) => node.text !== '');
  const fits = ({ text: label, value = '', url = '' }) =>
    !(label?.text?.length > 75) && value.length <= 2000 && url.length <= 3000;
  return (
    elements.length <= 25 &&
    elements.every(fits) &&
    !hasRepeats(elements.map(({ action_id }) => action_id))
  );
}

/** Why Slack would answer `invalid_blocks`, if it would. */
export function findBlockProblem(blocks, refusedType?: string): string | undefined {
  const broken = blocks.findIndex(({ image_url }) => /unreachable/.test(image_url));
  if (broken >= 0)
    return `[ERROR] downloading image failed [json-pointer:/blocks/${broken}/image_url]`;
  const areValid =
    blocks.length <= 50 &&
    blocks.every((block) => block.type !== refusedType && isValid(block)) &&
    !hasRepeats(blocks.map(({ block_id }) => block_id));
  return areValid
    ? undefined
    : '[ERROR] failed to match all allowed schemas [json-pointer:/blocks]';
}

/** The texts of a message that notify somebody. */
export function notifies({ text = '', blocks = [] }, parsesBareNames: boolean): string[] {
  const nodes = nodesOf(blocks);
  const marked = [
    { text, verbatim: !parsesBareNames },
    ...nodes.filter(({ type }) => type === 'mrkdwn'),
  ];
  return [
    ...marked
      .filter(
        (part) => /<[@!]/.test(part.text) || (!part.verbatim && /@(here|channel)/.test(part.text)),
      )
      .map((part) => part.text),
    ...nodes
      .filter(({ type }) => ['user', 'usergroup', 'broadcast'].includes(type))
      .map((node) => JSON.stringify(node)),
  ];
}

function show(node): string {
  const { type, text, url, elements } = node;
  if (type === 'mrkdwn' || type === 'plain_text') return unescape(text);
  if (text instanceof Object) return show(text);
  if (!elements) return text ?? url ?? '';
  return elements.map(show).join(/^rich_text(_list)?$/.test(type) ? '\n' : '');
}

export function textOf({ text = '', blocks = [] }): string {
  if (blocks.length === 0) return unescape(text);
  return blocks
    .filter(({ type }) => type !== 'actions' && type !== 'image')
    .map(show)
    .join('\n');
}

const rowsOf = ({ blocks = [] }) => blocks.filter(({ type }) => type === 'actions');

/** A message's interactive elements. Slack gives an id to a block that has none. */
export function elementsOf(message) {
  return rowsOf(message).flatMap(({ block_id = 'Xy1', elements }) =>
    elements.map((element) => ({ ...element, block_id })),
  );
}

export function buttonsOf(message) {
  return rowsOf(message).map(({ elements }) =>
    elements
      .filter(({ type }) => type === 'button')
      .map(({ text, value, url }) =>
        url ? { label: text.text, url } : { label: text.text, value },
      ),
  );
}
