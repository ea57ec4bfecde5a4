import { assign, not, setup, stateIn } from 'xstate';

const clamp = (value: number, min: number, max: number) => Math.min(max, Math.max(min, value));

export const playerMachine = setup({
  types: {
    context: {} as { duration: number; position: number; volume: number },
    events: {} as
      | { type: 'media.loaded'; duration: number }
      | { type: 'media.progress'; position: number }
      | { type: 'media.stalled' }
      | { type: 'media.resumed' }
      | { type: 'toggle' }
      | { type: 'volume.set'; level: number }
      | { type: 'mute' }
      | { type: 'fullscreen' },
    tags: {} as 'spinner',
  },
  guards: { isLoading: stateIn({ playback: 'loading' }) },
  actions: { play: () => {}, pause: () => {}, requestFullscreen: () => {}, leave: () => {} },
}).createMachine({
  id: 'player',
  type: 'parallel',
  context: { duration: 0, position: 0, volume: 0.8 },
  states: {
    playback: {
      initial: 'loading',
      states: {
        loading: {
          tags: 'spinner',
          on: {
            'media.loaded': {
              target: 'ready',
              actions: assign({ duration: ({ event }) => event.duration }),
            },
          },
        },
        ready: {
          initial: 'paused',
          on: { 'media.stalled': 'buffering' },
          states: {
            paused: { on: { toggle: 'playing' } },
            playing: {
              entry: 'play',
              exit: 'pause',
              on: {
                toggle: 'paused',
                'media.progress': [
                  {
                    guard: ({ context, event }) => event.position >= context.duration,
                    target: 'ended',
                  },
                  { actions: assign({ position: ({ event }) => event.position }) },
                ],
              },
            },
            ended: { on: { toggle: { target: 'playing', actions: assign({ position: 0 }) } } },
            previous: { type: 'history' },
          },
        },
        buffering: { tags: 'spinner', on: { 'media.resumed': 'ready.previous' } },
      },
    },
    sound: {
      initial: 'audible',
      on: {
        'volume.set': {
          target: '.audible',
          actions: assign({ volume: ({ event }) => clamp(event.level, 0, 1) }),
        },
      },
      states: { audible: { on: { mute: 'muted' } }, muted: { on: { mute: 'audible' } } },
    },
    screen: {
      initial: 'inline',
      states: {
        inline: {
          on: { fullscreen: { guard: not('isLoading'), target: 'full' } },
        },
        full: { entry: 'requestFullscreen', exit: 'leave', on: { fullscreen: 'inline' } },
      },
    },
  },
});
