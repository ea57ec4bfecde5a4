import { ports } from './preview.walk.ts';
import { given, on } from './support/scenario.ts';

const booked = (isReserved: boolean) => on('booked', { waitMs: 20, isReserved });
const opened = ['text', 'done openDraft'];
const again = ['flush', booked(true), 'after pace'];
const updating = [...opened, ...again];
const updated = (outcome: string) => on('done update', outcome);

// prettier-ignore
export default [
  given('idle', ports, [], [
    ['text', 'opening', 'start openDraft'],
    ['seal', 'sealed'],
    ['cancel', 'cancelled', 'abortUpdate'],
    [['text', 'error openDraft'], 'draftless'],
  ]),
  given('with a draft', ports, opened, [
    [[], 'resting', 'checkWaiting, arm throttle 10'],
    ['text', 'resting'],
    ['after throttle', 'current', 'checkWaiting'],
    [['after throttle', 'text'], 'booking', 'book'],
    [['flush', on('booked', { waitMs: 0, isReserved: true })], 'updating', 'start update, arm callTimeout 100'],
    [['flush', booked(false)], 'pacing', 'arm pace 20'],
    [['flush', booked(false), 'after pace'], 'booking', 'book'],
  ]),
  given('updating', ports, updating, [
    [[], 'updating', 'start update, arm callTimeout 100'],
    [updated('done'), 'resting', 'checkWaiting, arm throttle 10'],
    [updated('failed'), 'resting', 'checkWaiting, arm throttle 1000'],
    [[updated('failed'), ...again, updated('failed')], 'resting', 'checkWaiting, arm throttle 2000'],
    [[updated('failed'), ...again, updated('done')], 'resting', 'checkWaiting, arm throttle 10'],
    [updated('refused'), 'draftless', 'discard'],
    ['after callTimeout', 'resting', 'abortUpdate, checkWaiting, stop update, arm throttle 10'],
    ['seal', 'landing', 'discard, stop update, start lastUpdate, arm callTimeout 100'],
    ['cancel', 'cancelled', 'discard, abortUpdate, stop update'],
  ]),
  given('finalizing', ports, [...updating, 'seal'], [
    ['done lastUpdate', 'sealed'],
    ['after callTimeout', 'sealed', 'abortUpdate, stop lastUpdate'],
    [['done lastUpdate', 'finalized'], 'finalized'],
    [['done lastUpdate', 'cancel'], 'cancelled', 'abortUpdate'],
  ]),
];
