import { given, on } from './support/scenario.ts';
import { keptForEver, pruned } from './upkeep.walk.ts';

const finished = on('done prune', { more: false });

// prettier-ignore
export default [
  given('without retention', keptForEver, [], [
    [[], 'fresh & kept', 'arm thirdOfLease 10'],
    ['overLimit', 'fresh & kept'],
    ['after thirdOfLease', 'unanswered & kept', 'start sweep, arm thirdOfLease 10'],
    [['after thirdOfLease', 'after thirdOfLease'], 'unanswered & kept', 'checkForStall, arm thirdOfLease 10'],
    [['after thirdOfLease', 'done sweep'], 'fresh & kept', 'arm thirdOfLease 10'],
    [['after thirdOfLease', 'error sweep'], 'unswept & kept', 'arm sweepRetry 10'],
    [['after thirdOfLease', 'error sweep', 'after sweepRetry'], 'unanswered & kept', 'start sweep, arm thirdOfLease 10'],
  ]),
  given('with retention', pruned, [], [
    [[], 'fresh & pruning', 'start prune, arm thirdOfLease 10'],
    [on('done prune', { more: true }), 'fresh & pruning', 'start prune'],
    [finished, 'fresh & tidy', 'arm pruneInterval 100'],
    ['error prune', 'fresh & unpruned', 'arm pruneRetry 100'],
    [['error prune', 'after pruneRetry'], 'fresh & pruning', 'start prune'],
    [[finished, 'after pruneInterval'], 'fresh & pruning', 'start prune'],
    [[finished, 'overLimit'], 'fresh & pruning', 'start prune'],
  ]),
];
