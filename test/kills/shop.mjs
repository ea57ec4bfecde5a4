/**
 * The handler of the bot that is killed. It guards against no repeat itself, so each one shows.
 * Every text that it posts is "#<its number in the conversation> <order> <what happened>".
 */
const { PAID_URL, INSERT_ENTRY } = process.env;

const STAFF = { endpoint: 'ntfy~staff', id: 'staff' };
const LEDGER = { endpoint: 'local~default', id: 'ledger' };
const DAY_MS = 86_400_000;

function numbered(turn, order, text) {
  turn.state = (turn.state ?? 0) + 1;
  return `#${turn.state} ${order} ${text}`;
}

const say = (turn, order, text) => turn.reply(numbered(turn, order, text));

/** Resolves to the receipt, which differs for every call. */
function pay(turn, order, step) {
  return turn.step(step, async ({ key, signal }) => {
    const query = new URLSearchParams({ order, step, key, pid: String(process.pid) });
    const response = await fetch(`${PAID_URL}/?${query}`, { method: 'POST', signal });
    return response.json();
  });
}

async function add(turn, counter, amount) {
  const sum = ((await turn.shared.get(counter)) ?? 0) + amount;
  turn.shared.set(counter, sum);
  return sum;
}

export default async function onMessage({ text, conversation }, turn) {
  if (!text.startsWith('{')) return say(turn, text.split(' ')[1], 'stray');
  const order = JSON.parse(text);
  const { id } = order;
  const quote = await pay(turn, id, 'quote');
  const reserve = await pay(turn, id, 'reserve');
  const number = await add(turn, 'orders', 1);
  turn.sql(INSERT_ENTRY, [id, 'taken']);
  say(turn, id, `taken quote=${quote} reserve=${reserve} number=${number}`);
  turn.ask(`approve ${id}`, numbered(turn, id, 'asked'), {
    choices: ['yes', 'no'].map((value) => ({ label: `${value} ${id}`, value })),
    timeoutMs: order.timeoutMs,
    data: order,
  });
  // The event is ahead of both timers, so they come due behind the turn that ends them.
  turn.dispatch(conversation, { name: 'pack', data: order });
  turn.schedule(`expire ${id}`, { inMs: 0, data: { id, shows: 'cancelled' } });
  turn.schedule(`remind ${id}`, { inMs: 0, data: { id, shows: 'replaced' } });
  turn.schedule(`chase ${id}`, { inMs: DAY_MS, data: { id, shows: 'chased' } });
}

async function pack({ id, remindMs }, turn) {
  say(turn, id, `packed pack=${await pay(turn, id, 'pack')}`);
  turn.unschedule(`expire ${id}`);
  turn.schedule(`remind ${id}`, { inMs: remindMs, data: { id, shows: 'reminded' } });
}

async function remind({ id, shows }, turn) {
  say(turn, id, `${shows} remind=${await pay(turn, id, 'remind')}`);
  turn.sql(INSERT_ENTRY, [id, shows]);
}

async function close({ data: { id, price }, value, timedOut }, turn) {
  const outcome = timedOut ? 'timeout' : value;
  say(turn, id, `${outcome} close=${await pay(turn, id, 'close')}`);
  if (outcome === 'yes') await add(turn, 'takings', price);
  turn.unschedule(`chase ${id}`);
  turn.sql(INSERT_ENTRY, [id, outcome]);
  turn.dispatch(LEDGER, { name: 'book', data: { id, outcome } });
}

function book({ id, outcome }, turn) {
  turn.sendTo(STAFF, numbered(turn, id, outcome));
}

export function onEvent(event, turn) {
  if (event.kind === 'timer') return remind(event.data, turn);
  if (event.kind === 'answer') return close(event, turn);
  if (event.name === 'pack') return pack(event.data, turn);
  if (event.name === 'book') return book(event.data, turn);
  turn.sendTo(STAFF, `Unexpected: ${JSON.stringify(event)}`);
}
