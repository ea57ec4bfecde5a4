import { offline, online } from './sender.walk.ts';
import { given, on } from './support/scenario.ts';

const stored = (waitMs: number) => on('done storedThrottle', waitMs);
const throttle = (waitMs: number) => on('throttle', { waitMs });

// prettier-ignore
export default [
  given('recovering', online, [], [
    [[], 'recovering', 'start admission, start outbox, start pump, start storedThrottle'],
    [stored(0), 'ready', 'send resume'],
    [stored(30), 'throttled', 'arm throttleTime 30'],
    ['error storedThrottle', 'unavailable', 'arm recoveryRetry 500'],
    [['error storedThrottle', 'after recoveryRetry'], 'recovering', 'start storedThrottle'],
    ['stop', 'stopping', 'send stop, stop storedThrottle'],
  ]),
  given('offline', offline, [stored(0)], [
    [[], 'waitingForLink'],
    ['send', 'waitingForLink', 'enqueue'],
    [on('report', { report: { type: 'news' } }), 'waitingForLink', 'emit news, send news'],
    ['link.up', 'ready', 'setOnline, send resume'],
    [throttle(30), 'throttled', 'arm throttleTime 30'],
    [[throttle(30), 'after throttleTime'], 'waitingForLink'],
  ]),
  given('ready', online, [stored(0)], [
    ['link.down', 'waitingForLink', 'setOnline, send pause'],
    [throttle(30), 'throttled', 'send pause, arm throttleTime 30'],
    [[throttle(30), throttle(45)], 'throttled', 'arm throttleTime 45'],
    [[throttle(30), 'after throttleTime'], 'ready', 'send resume'],
  ]),
  given('draining', online, [stored(0), 'stop'], [
    [[], 'draining', 'start allSent, arm flushTime 60'],
    ['done allSent', 'stopping', 'send pause, send stop'],
    ['after flushTime', 'stopping', 'send pause, send stop, stop allSent'],
    [throttle(30), 'stopping', 'send pause, send stop, stop allSent'],
    ['link.down', 'stopping', 'setOnline, send pause, send stop, stop allSent'],
  ]),
  given('closing', online, ['stop', 'done pump'], [
    [[], 'closing', 'start lastAppends, arm flushDeadline 5000'],
    ['done lastAppends', 'stopped', 'stop admission, stop outbox'],
    ['after flushDeadline', 'stopped', 'stop admission, stop lastAppends, stop outbox'],
  ]),
];
