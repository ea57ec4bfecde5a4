// The dead and parked messages, and what can be done with them.
import { byId, date, element, empty, number, pill, update } from './dom.js';
import { createOrder, showPager } from './rows.js';

/** How long a retried or discarded row is still shown in full. */
const LINGER_MS = 3000;
const NOTICE_MS = 8000;
const LABELS = {
  retry: { doing: 'Retrying…', done: 'Queued again' },
  discard: { doing: 'Discarding…', done: 'Discarded' },
};

const list = byId('letters');
const queryOf = ({ endpoint, direction, id, failedAt }) =>
  String(new URLSearchParams({ endpoint, direction, id, failedAt }));
export const letterOrder = createOrder(list, queryOf);

/** The action requested for each letter, by its query. A letter gets only one. */
const outcomes = new Map();
let redraw;
let noticeTimer;

function notify(text) {
  byId('notice').textContent = text;
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => byId('notice').replaceChildren(), NOTICE_MS);
}

/** Resolves to the response if the request succeeded, and otherwise shows the user why it failed. */
async function request(route, letter, method) {
  try {
    const response = await fetch(`${route}?${queryOf(letter)}`, { method });
    if (response.ok) return response;
    notify(await response.text());
  } catch {
    notify('The bot did not answer.');
  }
}

async function perform(action, letter, row, warning) {
  const key = queryOf(letter);
  if (outcomes.has(key) || (warning && !confirm(warning))) return;
  const { height } = row.getBoundingClientRect();
  const { doing, done } = LABELS[action];
  outcomes.set(key, { label: doing, height });
  redraw();
  if (await request(action, letter, 'POST')) {
    outcomes.set(key, { label: done, height, doneAt: performance.now() });
    notify(`${done}: ${letter.id}`);
  } else outcomes.delete(key);
  redraw();
}

async function open(shown) {
  const letter = await (await request('letter', shown, 'GET'))?.json();
  if (!letter) return;
  const block = (text) => text && element('p', { className: 'text' }, text);
  const json = (value) => block(JSON.stringify(value, undefined, 2));
  const fields = {
    Id: block(letter.id),
    Queue: `${letter.endpoint}, ${letter.direction}box`,
    Conversation: letter.conversation,
    Kind: letter.kind,
    Reason: letter.reason,
    Attempts: String(letter.attempts),
    Received: date(letter.receivedAt),
    'Set aside': date(letter.failedAt),
    Error: block(letter.error),
    Text: block(letter.text),
    Summary: block(letter.summary),
    Progress: json(letter.progress),
    Payload: json(letter.payload),
  };
  byId('letter-facts').replaceChildren(
    ...Object.entries(fields)
      .filter(([, value]) => value)
      .flatMap(([name, value]) => [element('dt', {}, name), element('dd', {}, value)]),
  );
  byId('letter').showModal();
  byId('letter-facts').scrollTop = 0;
}

function letterRow(letter) {
  const { endpoint, direction, id, kind, conversation, reason, failedAt, omitted, isGone } = letter;
  const key = queryOf(letter);
  const outcome = outcomes.get(key);
  // Its height is fixed from the click on, so that no other row's button comes under the pointer.
  const properties = { key, ...(outcome && { style: `height: ${outcome.height}px` }) };
  const hasFocus = list.querySelector(':focus-visible')?.closest('li')?.key === key;
  if (performance.now() - outcome?.doneAt > LINGER_MS && !hasFocus) {
    return element('li', { ...properties, className: 'settled' }, pill('good', outcome.label));
  }

  const isParked = reason === 'parked';
  const button = (label, className, act) =>
    element(
      'button',
      {
        className,
        ariaDisabled: outcome !== undefined,
        onclick: ({ target }) => !outcome && act(target.closest('li')),
      },
      label,
    );
  const rest = (count) =>
    count > 0 && button(`… ${number(count)} more characters`, 'link', () => open(letter));
  const retryWarning = isParked && 'This send may have arrived already. Send it again?';
  const badge = outcome
    ? pill('good', outcome.label)
    : pill(isGone ? '' : isParked ? 'warn' : 'bad', isGone ? 'off the list' : reason);
  return element(
    'li',
    properties,
    element('p', { className: 'name' }, element('b', {}, conversation ?? id), badge),
    element(
      'div',
      { className: 'content' },
      element(
        'p',
        {},
        !['message', 'send'].includes(kind) && [pill('', kind), ' '],
        element('span', { className: 'text' }, letter.text),
        rest(omitted.text),
      ),
      element('p', {}, element('span', { className: 'error' }, letter.error), rest(omitted.error)),
      element(
        'p',
        { className: 'quiet' },
        element('bdi', {}, id),
        ` · ${direction === 'in' ? 'received on' : 'to send on'} ${endpoint} · `,
        date(failedAt),
      ),
    ),
    element(
      'div',
      { className: 'buttons' },
      button('Details', '', () => open(letter)),
      button('Retry', '', (row) => perform('retry', letter, row, retryWarning)),
      button('Discard', 'danger', (row) =>
        perform('discard', letter, row, 'Erase this message for good?'),
      ),
    ),
  );
}

export function showLetters(trouble, go) {
  const { error, letters = [], dead, parked, pages } = trouble;
  redraw = () => showLetters(trouble, go);
  const isNarrowed = pages?.letters.total < dead + parked;
  const found = isNarrowed ? `; ${number(pages.letters.total)} found` : '';
  update(byId('letter-count'), !error && `${number(dead)} dead, ${number(parked)} parked${found}`);

  const shown = letterOrder.arrange(letters);
  const keys = new Set(shown.map(queryOf));
  for (const key of outcomes.keys()) if (!keys.has(key)) outcomes.delete(key);
  const none = dead + parked > 0 ? 'None is found here.' : 'Nothing is set aside.';
  update(list, shown.map(letterRow), letters.length === 0 && empty(error ?? none));
  showPager(byId('letters-pager'), pages?.letters, ['Newer', 'Older'], go);
}

byId('close-letter').onclick = () => byId('letter').close();
