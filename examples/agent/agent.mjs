// An agent gateway that keeps everything in Hawser's store. It plans a task with paid calls, asks
// for approval, streams its work, and tells the staff on another endpoint.
// It serves as the `handler` of a config file, and `main.mjs` talks to it.
import { PermanentError } from 'hawser';
import { complete, stream } from './model.mjs';

const STAFF = { endpoint: 'staff~default', id: 'audit' };
const DAY_MS = 86_400_000;
const CHOICES = [
  { label: 'Yes', value: 'yes' },
  { label: 'No', value: 'no' },
];

/** The keys of one conversation's history, which has its threads' too. */
function historyOf({ endpoint, kind, id }) {
  return `history/${endpoint.id}/${kind}/${encodeURIComponent(id)}/`;
}

export default async function onMessage({ text, conversation, author }, turn) {
  const prefix = historyOf(conversation);
  if (text === '/forget') {
    turn.forget({ sharedPrefix: prefix });
    return turn.reply('Forgotten.');
  }
  const recent = await turn.shared.list({ prefix, reverse: true, limit: 20 });
  const history = recent.map(({ value }) => value).toReversed();

  // After a crash or a retry, a step that has ended is not paid for again.
  const draft = await turn.step('draft', (call) => complete('plan', text, history, call));
  const review = await turn.step('review', (call) => complete('review', draft, history, call));
  if (review !== 'safe') throw new PermanentError(`The plan was judged ${review}.`);

  // The turn ends here. The answer, today or after a restart tomorrow, starts another.
  turn.ask('approve', `Shall I ${draft}?`, {
    choices: CHOICES,
    from: author?.id,
    timeoutMs: DAY_MS,
    data: { plan: draft },
  });
}

export async function onEvent(event, turn) {
  if (event.kind === 'failure') return turn.reply('Sorry, I could not do that.');
  if (event.kind !== 'answer') return;
  const { plan } = event.data;
  if (event.timedOut) return turn.reply(`Nobody approved "${plan}", so I left it.`);
  if (event.value === 'no') return turn.reply('Left alone.');

  // If a crash cuts the stream short, the rerun streams into the same message, under the same key.
  const result = await turn.stream(stream(plan, { key: event.key, signal: turn.signal }));
  const prefix = historyOf(event.conversation);
  turn.shared.set(`${prefix}${new Date(event.timestamp).toISOString()}/${event.key}`, result);
  turn.state = { jobs: (turn.state?.jobs ?? 0) + 1 };
  turn.sendTo(STAFF, `Job ${turn.state.jobs} in ${event.conversation.id}: ${plan}`);
}

export function isControl({ text }) {
  return text === '/stop';
}

export function onControl(_, control) {
  if (!control.running) return control.reply('Nothing is running.');
  control.cancel();
  control.reply('Stopped.');
}
