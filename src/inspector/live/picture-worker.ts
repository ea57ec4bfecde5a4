/** The thread that turns a chart's JSON into its picture. */
import { parentPort } from 'node:worker_threads';
import { createMachine } from 'xstate';
import { toSvg } from '../../charts/picture.ts';

parentPort!.on('message', async (json: string) => {
  parentPort!.postMessage(await toSvg(createMachine(JSON.parse(json))));
});
