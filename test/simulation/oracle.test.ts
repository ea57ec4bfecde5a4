/** The oracle must be able to fail: each fault here is put into a chart of the running runtime. */
import { expect, test } from 'vitest';
import { admissionChart } from '../../src/machines/admission.ts';
import { sendChart } from '../../src/machines/send.ts';
import { edited } from '../mutation/mutants.ts';
import { simulateWith } from './killer.ts';

test('notices a send that is repeated blindly, and nothing once the chart is put back', async () => {
  const blind = edited(sendChart, 'held.unknown', (state) => {
    state.always = { target: '#send.idle', actions: ['forgetAttempt', 'retryLater'] };
  });
  await expect(simulateWith(blind, { machine: sendChart })).rejects.toThrow('repeated blindly');
  await simulateWith(sendChart, { machine: sendChart });
});

test('notices work that never finishes', async () => {
  const stuck = edited(admissionChart, 'waiting', (state) => delete state.after);
  await expect(simulateWith(stuck, { machine: admissionChart })).rejects.toThrow('Liveness');
});
