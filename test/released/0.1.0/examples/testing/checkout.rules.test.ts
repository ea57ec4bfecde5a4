import { explore, walk } from 'hawser/testing';
import { test } from 'vitest';
import { checkout } from './checkout.js';

const samples = { events: { PAY: [{ amount: 5 }, { amount: 0 }] } };
const graph = explore(checkout, samples);

test('every transition works', () => walk(checkout, samples));

test('a card is charged again only after a failure', () =>
  graph.never('start charge', { after: 'start charge', until: 'error charge' }));

test('every checkout can end', () => graph.alwaysReachable(['paid', 'cancelled']));
