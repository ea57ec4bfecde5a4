export const byId = (id) => document.getElementById(id);

/** The one way that the page builds elements. A string child is always text, and never markup. */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat().filter((child) => child !== undefined && child !== false));
  return made;
}

export const quiet = (...children) => element('span', { className: 'quiet' }, ...children);
export const pill = (tone, text) => element('span', { className: `pill ${tone}` }, text);
export const empty = (text) => element('li', { className: 'empty' }, text);
export const clock = (time) => new Date(time).toLocaleTimeString([], { hourCycle: 'h23' });

/** A query that names an actor by its path. */
export const at = (path) => new URLSearchParams(path.map((name) => ['at', name]));

/**
 * Gives `parent` these children, but keeps each old one that looks the same as its replacement, so
 * that focus, a selection or a click under way survives an update. `title` tells look-alikes apart.
 */
export function update(parent, children) {
  const old = new Map([...parent.children].map((child) => [child.outerHTML, child]));
  const kept = children.map((child) => {
    const twin = old.get(child.outerHTML);
    old.delete(child.outerHTML);
    return twin ?? child;
  });
  const wanted = new Set(kept);
  for (const child of Array.from(parent.children)) if (!wanted.has(child)) child.remove();
  kept.forEach((child, index) => {
    if (parent.children[index] !== child)
      parent.insertBefore(child, parent.children[index] ?? null);
  });
}
