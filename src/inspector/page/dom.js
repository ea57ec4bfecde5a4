export const byId = (id) => document.getElementById(id);

const toNodes = (children) =>
  children
    .flat()
    .filter((child) => child !== undefined && child !== false && child !== '')
    .map((child) => (child instanceof Node ? child : new Text(child)));

/**
 * The one way that the page builds elements. A string child is always text, and never markup. `key`
 * tells `update` which element this one replaces.
 */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...toNodes(children));
  return made;
}

export const quiet = (...children) => element('span', { className: 'quiet' }, ...children);
export const pill = (tone, text) => element('span', { className: `pill ${tone}` }, text);
export const empty = (text) => element('li', { key: 'empty', className: 'empty' }, text);
export const number = (count) => count.toLocaleString();

const DATE_PARTS = {
  month: 'short',
  day: 'numeric',
  hour: '2-digit',
  minute: '2-digit',
  second: '2-digit',
  hourCycle: 'h23',
};
const DATE = new Intl.DateTimeFormat([], DATE_PARTS);
const DATE_WITH_YEAR = new Intl.DateTimeFormat([], { ...DATE_PARTS, year: 'numeric' });

export const date = (time) => element('time', {}, DATE.format(time));
export const dateWithYear = (time) => element('time', {}, DATE_WITH_YEAR.format(time));

/** A query that names an actor by its path. */
export const at = (path) => new URLSearchParams(path.map((name) => ['at', name]));

export function isSelected(node) {
  const selection = getSelection();
  return !selection.isCollapsed && selection.getRangeAt(0).intersectsNode(node);
}

function patch(old, fresh) {
  if (old === fresh) return old;
  if (old instanceof Text) {
    // A change would end the selection, so it waits for a later update.
    if (old.data !== fresh.data && !isSelected(old)) old.data = fresh.data;
    return old;
  }
  for (const name of old.getAttributeNames()) {
    // Only the reader opens and closes a `details`.
    if (name !== 'open' && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  old.onclick = fresh.onclick;
  update(old, ...fresh.childNodes);
  return old;
}

/** Names each node by its key, or else by its place among the others of its kind. */
function named(nodes) {
  const counts = {};
  return nodes.map((node) => {
    const kind = node.nodeName;
    return [node.key ?? `${kind} ${(counts[kind] = (counts[kind] ?? 0) + 1)}`, node];
  });
}

/**
 * Makes the children of `parent` look like these. It changes the old nodes in place, so that focus, a
 * selection or a click under way survives.
 */
export function update(parent, ...children) {
  const old = new Map(named([...parent.childNodes]));
  const nodes = named(toNodes(children)).map(([name, fresh]) =>
    old.has(name) ? patch(old.get(name), fresh) : fresh,
  );
  const wanted = new Set(nodes);
  for (const node of Array.from(parent.childNodes)) if (!wanted.has(node)) node.remove();
  for (const [index, node] of nodes.entries()) {
    const occupant = () => parent.childNodes[index] ?? null;
    if (occupant() === node) continue;
    // Moving a node drops its focus and selection, so the others move around it.
    const isPinned =
      node.contains(document.activeElement) || (node.isConnected && isSelected(node));
    if (isPinned) while (occupant() !== node) parent.append(occupant());
    else parent.insertBefore(node, occupant());
  }
}
