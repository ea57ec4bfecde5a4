import type { Command } from 'commander';
import { questionIn } from '../../actors/turns/questions/match.ts';
import type { Choice } from '../../actors/turns/stored-event.ts';
import { laneOf } from '../../core/lanes.ts';
import type { Queue } from '../../core/queue.ts';
import type { TimerInfo } from '../../inspector/operator/overview.ts';
import type { QueueInfo } from '../../inspector/operator/queues.ts';
import { toTimerInfo } from '../../inspector/operator/timers.ts';
import { CONFIG, ENDPOINT, JSON_OUTPUT, KIND, THREAD } from '../args.ts';
import { describeDue } from '../operate/due.ts';
import { readingsOf, type Naming } from '../operate/naming.ts';
import { printJson, printLines, printState, printTable } from '../operate/output.ts';
import { operate, type Session } from '../operate/session.ts';

interface Options extends Naming {
  endpoint?: string;
  json?: boolean;
}

interface Question extends TimerInfo {
  choices: Choice[];
  from: string | undefined;
}

interface Shown {
  endpoint: string;
  conversation: string;
  state: unknown;
  timers: TimerInfo[];
  questions: Question[];
}

/** Each question may carry a megabyte of data, so few are read at once. */
const QUESTIONS_PER_READ = 20;

async function readQuestions(inbox: Queue, lane: string): Promise<Question[]> {
  const query = { kind: 'question', lane, limit: Infinity } as const;
  const all = (await inbox.timers(query)).map(({ name }) => name);
  const questions: Question[] = [];
  for (let start = 0; start < all.length; start += QUESTIONS_PER_READ) {
    const names = all.slice(start, start + QUESTIONS_PER_READ);
    for (const stored of await inbox.timers({ ...query, names, withPayload: true })) {
      const { choices, from } = questionIn(stored);
      questions.push({ ...toTimerInfo(stored), choices, from });
    }
  }
  return questions;
}

async function read({ endpoint, rows }: QueueInfo, lane: string): Promise<Shown[]> {
  const [json, stored, questions] = await Promise.all([
    rows.laneState({ lane }),
    rows.timers({ kind: 'timer', lane, limit: Infinity }),
    readQuestions(rows, lane),
  ]);
  if (json === undefined && stored.length + questions.length === 0) return [];
  const state: unknown = json === undefined ? undefined : JSON.parse(json);
  return [{ endpoint, conversation: lane, state, timers: stored.map(toTimerInfo), questions }];
}

function describeChoice({ label, value }: Choice): string {
  return label === value ? label : `${label} (${value})`;
}

function print({ endpoint, conversation, state, timers, questions }: Shown): void {
  const now = Date.now();
  printLines(`${conversation} on ${endpoint}`, '');
  printState(state);
  if (timers.length > 0) {
    printLines('');
    printTable(
      ['TIMER', 'DUE', 'CRON'],
      timers.map((timer) => {
        const { name, cron, timeZone } = timer;
        return [name, describeDue(timer, now), cron && `${cron} (${timeZone})`];
      }),
    );
  }
  if (questions.length > 0) {
    printLines('');
    printTable(
      ['QUESTION', 'DEADLINE', 'FROM', 'CHOICES'],
      questions.map((question) => {
        const { name, from = 'anybody', choices } = question;
        return [name, describeDue(question, now), from, choices.map(describeChoice).join(', ')];
      }),
    );
  }
}

/** Like `why`, it shows every conversation that the name may mean. */
async function show({ operator }: Session, name: string, options: Options): Promise<void> {
  const lanes = readingsOf(name, options).map(laneOf);
  const { queues } = await operator.view({ endpoint: options.endpoint, direction: 'in' });
  const reading = queues.flatMap((queue) => lanes.map((lane) => read(queue, lane)));
  const found = (await Promise.all(reading)).flat();
  if (options.json) return printJson(found);
  if (found.length === 0) printLines(`No state, timer or open question is stored for ${name}.`);
  for (const [index, shown] of found.entries()) {
    if (index > 0) printLines('');
    print(shown);
  }
}

export function define(command: Command): void {
  command
    .addArgument(CONFIG)
    .argument('<conversation>', 'its id, such as help, private:42 or general/7')
    .addOption(ENDPOINT)
    .addOption(KIND)
    .addOption(THREAD)
    .addOption(JSON_OUTPUT)
    .action(operate(show));
}
