import { text as readText } from 'node:stream/consumers';
import type { Command } from 'commander';
import { loadMessageAdapter } from '../../actors/runtime/outside/message-adapter.ts';
import type { EndpointPlan } from '../../core/adapter.ts';
import { HawserError } from '../../core/errors.ts';
import type { Conversation } from '../../core/message.ts';
import { OptionsError, suggest } from '../../core/options.ts';
import { explainDelay } from '../../inspector/operator/explain.ts';
import { toIntent, toIntentRow } from '../../messages/intent.ts';
import { createKeys } from '../../messages/keys.ts';
import { JSON_OUTPUT, KIND, THREAD } from '../args.ts';
import { splitKind } from '../operate/naming.ts';
import { printJson, printLines } from '../operate/output.ts';
import { operate, type Session } from '../operate/session.ts';

interface Options {
  endpoint?: string;
  kind?: Conversation['kind'];
  thread?: string;
  id?: string;
  silent?: boolean;
  json?: boolean;
}

function choosePlan(plans: EndpointPlan[], id: string | undefined): EndpointPlan {
  const senders = plans.filter(({ capabilities }) => capabilities.includes('outbound'));
  const chosen = senders.filter((plan) => id === undefined || plan.id === id);
  if (chosen.length === 1) return chosen[0]!;
  if (plans.some((plan) => plan.id === id)) {
    throw new OptionsError(
      `${id} only receives, so nothing was queued. Choose an endpoint that sends.`,
    );
  }
  if (senders.length === 0) {
    throw new OptionsError('No endpoint in this config can send. Add an adapter that does.');
  }
  const ids = senders.map((plan) => plan.id);
  throw new OptionsError(
    id === undefined
      ? `Several endpoints can send. Choose with --endpoint: ${ids.join(', ')}.`
      : `There is no endpoint "${id}" that can send. ${suggest(id, ids)}`,
  );
}

function toConversation(plan: EndpointPlan, name: string, options: Options): Conversation {
  const { kind, id } = splitKind(name, options);
  return {
    endpoint: { id: plan.id, adapter: plan.adapter },
    kind: kind ?? plan.kindOf?.(id) ?? 'channel',
    id,
    threadId: options.thread,
  };
}

async function send(
  { store, operator, config, plans }: Session,
  name: string,
  words: string[],
  options: Options,
): Promise<void> {
  if (!config) throw new OptionsError("A send needs the bot's config file, and not its store.");
  const plan = choosePlan(plans, options.endpoint);
  const adapter = await loadMessageAdapter(plan);
  if (adapter.refusal)
    throw new OptionsError(`Nothing was queued on ${plan.id}. ${adapter.refusal}`);
  const isPiped = words.length === 0 ? !process.stdin.isTTY : words.join(' ') === '-';
  const text = isPiped ? (await readText(process.stdin)).replace(/\r?\n$/, '') : words.join(' ');
  if (text.trim() === '') {
    throw new OptionsError('There is no text to send. Give it after the conversation, or pipe it.');
  }

  const conversation = toConversation(plan, name, options);
  const { id: to, threadId } = conversation;
  const batch = { to, conversation, threadId, silent: options.silent, payloads: [{ text }] };
  const key = createKeys()();
  const row = toIntentRow(options.id ?? key, toIntent(batch, adapter, key));
  const [result] = await store
    .queue({ channel: plan.adapter, accountId: plan.name, direction: 'out' })
    .append({ now: Date.now(), entries: [{ row }], limits: config.options.backlog });
  if (result === 'full') {
    const problem = `The backlog of ${plan.id} is full, so nothing was stored.`;
    throw new HawserError('backlog_full', problem, '"hawser status" shows what holds it up.');
  }

  const overview = await operator.status();
  const { bot } = overview;
  const duplicate = result !== 'accepted';
  const state = duplicate ? result!.state : 'pending';
  if (options.json) return printJson({ id: row.id, endpoint: plan.id, to, duplicate, state, bot });
  if (duplicate) return printLines(`${row.id} is already on record (${state}). Nothing was added.`);
  const delay = explainDelay(overview, [{ endpoint: plan.id, direction: 'out' }]);
  printLines(`Queued ${row.id} for ${to} on ${plan.id}.${delay}`);
}

export function define(command: Command): void {
  command
    .argument('<config>', "the bot's YAML or JSON config")
    .argument('<conversation>', "the platform's id for it, such as help or private:42")
    .argument('[text...]', 'the message; without it, or as -, stdin')
    .option('-e, --endpoint <id>', 'the endpoint to send by, if there are several')
    .addOption(KIND)
    .addOption(THREAD)
    .option('--id <id>', 'an id of your own; a second send with it adds nothing')
    .option('--silent', 'ask the platform not to notify anyone')
    .addOption(JSON_OUTPUT)
    .action(operate(send));
}
