import { given } from './support/scenario.ts';
import { ports } from './typing.walk.ts';

// prettier-ignore
export default [
  given('once shown', ports, ['show'], [
    [[], 'showing', 'ask, arm renewTime 4000'],
    ['show', 'showing', 'ask'],
    ['after renewTime', 'showing', 'ask, arm renewTime 4000'],
    ['hide', 'hidden'],
  ]),
];
