/** The oracle must be able to fail: each fault here is put into a chart of the running runtime. */
import { expect, test } from 'vitest';
import { pumpChart } from '../../src/machines/pump.ts';
import { sendChart } from '../../src/machines/send.ts';
import { edited } from '../mutation/mutants.ts';
import { simulateWith } from './killer.ts';

test('notices a send that is repeated blindly, and nothing once the chart is put back', async () => {
  const blind = edited(sendChart, 'held.choosing', (state) => {
    state.entry = ['forgetAttempt', 'findNextPart'];
  });
  await expect(simulateWith(blind, { machine: sendChart })).rejects.toThrow('repeated blindly');
  await simulateWith(sendChart, { machine: sendChart });
});

test('notices work that never finishes', async () => {
  const stuck = edited(pumpChart, 'running.store.resting.sleeping', (state) => delete state.after);
  await expect(simulateWith(stuck, { machine: pumpChart })).rejects.toThrow('Liveness');
});
