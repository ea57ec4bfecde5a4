// An agent that asks for approval, streams its answer and can be cancelled.
// It serves as the `handler` of a config file, and `main.mjs` talks to it.
import { setTimeout as delay } from 'node:timers/promises';

/** Stands in for a language model's text stream. */
async function* model(/** @type {string} */ task, /** @type {AbortSignal} */ signal) {
  const steps = task.includes('everything') ? 1000 : 3;
  yield `Working on "${task}":`;
  for (let step = 1; step <= steps; step++) yield await delay(50, ` ${step}`, { signal });
  yield ' done.';
}

/** @type {import('hawser').MessageHandler<{ jobs: number }>} */
export default async function onMessage(message, turn) {
  await turn.send(`Shall I ${message.text}? Say yes or no.`);
  const answer = await turn.nextControl({ timeoutMs: 600_000 });
  if (answer?.text !== 'yes') return turn.reply('Left alone.');
  await turn.stream(model(message.text, turn.signal));
  turn.state = { jobs: (turn.state?.jobs ?? 0) + 1 };
  turn.reply(`Jobs finished: ${turn.state.jobs}`);
}

/** @param {import('hawser').Message} message */
export function isControl({ text }) {
  return ['yes', 'no', 'stop'].includes(text);
}

/** @type {import('hawser').ControlHandler} */
export function onControl({ text }, control) {
  if (!control.running) return control.reply('Nothing is running.');
  if (text !== 'stop') return control.forward();
  control.cancel();
  control.reply('Stopped.');
}
