import { useActor, useActorRef, useMachine, useSelector } from '@xstate/react';
import { expectTypeOf } from 'expect-type';
import { endpointMachine, ingressMachine, senderMachine, withInput } from 'hawser';
import type { Endpoint, EndpointActor, EndpointCommand, EndpointInput } from 'hawser';
import type { EndpointMachine, EndpointReport, EndpointState, IngressInput } from 'hawser';
import type { IngressMachine, SenderInput, SenderMachine } from 'hawser';
import { assign, createActor, setup, waitFor } from 'xstate';
import type { Actor, ActorRefFrom, ActorRefFromLogic, AnyActorRef } from 'xstate';
import type { AnyMachineSnapshot, AnyStateMachine, ContextFrom, EmittedFrom } from 'xstate';
import type { EventFrom, InputFrom, MetaObject, ParameterizedObject, ProvidedActor } from 'xstate';
import type { SnapshotFrom, StateFrom, StateMachine, StateValue, TagsFrom } from 'xstate';

declare const input: EndpointInput;
declare const ingressInput: IngressInput;
declare const senderInput: SenderInput;
declare const text: string;
declare const state: EndpointState;

// createActor
const feed = createActor(endpointMachine, { input });
const inbox = createActor(ingressMachine, { input: ingressInput });
const outbox = createActor(senderMachine, { input: senderInput });
export const snapshot = feed.getSnapshot();
snapshot.hasTag('open');
snapshot.hasTag(state);
snapshot.hasTag(text);
snapshot.hasTag(text ? 'open' : text);
snapshot.hasTag(text as string & { brand: 'tag' });
[text].some(snapshot.hasTag);
export const has = <Tag extends string>(tag: Tag) => snapshot.hasTag(tag);
// The only tag that the charts of 0.1.0 had.
inbox.getSnapshot().hasTag('open');
inbox.getSnapshot().hasTag(text);
outbox.getSnapshot().hasTag('offline');
outbox.getSnapshot().hasTag(text);
// @ts-expect-error Misspelt.
snapshot.hasTag('opne');
// @ts-expect-error One of the two is misspelt.
snapshot.hasTag(text ? 'open' : 'opne');
// @ts-expect-error Misspelt.
inbox.getSnapshot().hasTag('pasued');
// @ts-expect-error An endpoint's tag.
outbox.getSnapshot().hasTag('connecting');

// subscribe and waitFor
feed.subscribe((now) => now.hasTag(text));
void waitFor(feed, (now) => now.hasTag('open') || now.hasTag(text));
// @ts-expect-error Misspelt.
feed.subscribe((now) => now.hasTag('opne'));
// @ts-expect-error Misspelt.
void waitFor(feed, (now) => now.hasTag('opne'));

// spawn and invoke
const parent = setup({
  types: { context: {} as { spare?: ActorRefFrom<EndpointMachine> } },
  actors: { endpointMachine },
}).createMachine({
  context: {},
  entry: assign(({ spawn }) => {
    const spare = spawn('endpointMachine', { input });
    spare.getSnapshot().hasTag(text);
    // @ts-expect-error Misspelt.
    spare.getSnapshot().hasTag('opne');
    // @ts-expect-error Misspelt.
    spawn(senderMachine, { input: senderInput }).getSnapshot().hasTag('redy');
    return { spare };
  }),
  invoke: {
    id: 'feed',
    src: 'endpointMachine',
    input,
    onSnapshot: [
      { guard: ({ event }) => event.snapshot.hasTag(text) },
      // @ts-expect-error Misspelt.
      { guard: ({ event }) => event.snapshot.hasTag('opne') },
    ],
  },
});
const child = createActor(parent).getSnapshot().children.feed!;
child.getSnapshot().hasTag(text);
// @ts-expect-error Misspelt.
child.getSnapshot().hasTag('opne');

// React
useSelector(feed, (now) => now.hasTag('open') || now.hasTag(text));
useMachine(endpointMachine, { input })[0].hasTag(text);
// @ts-expect-error Misspelt.
useSelector(useActorRef(endpointMachine, { input }), (now) => now.hasTag('opne'));
// @ts-expect-error Misspelt.
useSelector(child, (now) => now.hasTag('opne'));
// @ts-expect-error Misspelt.
useActor(endpointMachine, { input })[0].hasTag('opne');
// @ts-expect-error Misspelt.
useMachine(endpointMachine, { input })[0].hasTag('opne');

// EndpointActor and ActorRefFromLogic
declare const endpoint: Endpoint;
declare const checked: ActorRefFromLogic<IngressMachine>;
endpoint.actor.getSnapshot().hasTag(text);
checked.getSnapshot().hasTag(text);
// @ts-expect-error Misspelt.
endpoint.actor.getSnapshot().hasTag('opne');
// @ts-expect-error Misspelt.
checked.getSnapshot().hasTag('pasued');

// withInput and provide
const bound = withInput(endpointMachine, () => input);
const provided = endpointMachine.provide({});
createActor(bound).getSnapshot().hasTag(text);
createActor(provided, { input }).getSnapshot().hasTag(text);
// @ts-expect-error Misspelt.
createActor(bound).getSnapshot().hasTag('opne');

// ActorRefFrom builds a snapshot type of its own, which can only suggest the tags.
declare const loose: ActorRefFrom<EndpointMachine>;
loose.getSnapshot().hasTag(text);
expectTypeOf(loose.getSnapshot().hasTag)
  .parameter(0)
  .toEqualTypeOf<EndpointState | (string & {})>();

// However an actor, a snapshot or a machine is typed, it fits the other types, as in 0.1.0.
type Released = StateMachine<
  object,
  EndpointCommand,
  Record<string, AnyActorRef | undefined>,
  ProvidedActor,
  ParameterizedObject,
  ParameterizedObject,
  string,
  StateValue,
  string,
  EndpointInput,
  unknown,
  EndpointReport,
  MetaObject,
  object
>;
declare const released: Released;
declare const releasedActor: ActorRefFrom<Released>;
[released, provided] satisfies EndpointMachine[];
[endpointMachine, provided] satisfies Released[];
[endpointMachine, ingressMachine, senderMachine, bound] satisfies AnyStateMachine[];
const actors = [feed, child, loose, releasedActor, endpoint.actor, createActor(bound)] as const;
actors satisfies readonly EndpointActor[];
actors satisfies readonly ActorRefFrom<EndpointMachine>[];
actors satisfies readonly ActorRefFrom<Released>[];
actors satisfies readonly AnyActorRef[];
createActor(provided, { input }) satisfies Actor<EndpointMachine>;
[inbox, checked] satisfies ActorRefFrom<IngressMachine>[];
outbox satisfies ActorRefFrom<SenderMachine>;
const snapshots = [snapshot, loose.getSnapshot(), releasedActor.getSnapshot()] as const;
snapshots satisfies readonly SnapshotFrom<EndpointMachine>[];
snapshots satisfies readonly StateFrom<EndpointMachine>[];
snapshots satisfies readonly SnapshotFrom<Released>[];
snapshots satisfies readonly AnyMachineSnapshot[];
for (const each of actors) each.getSnapshot().hasTag(text);
createActor(endpointMachine, { input, snapshot });
text satisfies TagsFrom<EndpointMachine>;
if (snapshot.status === 'active') expectTypeOf(snapshot.error).toEqualTypeOf<undefined>();
expectTypeOf<InputFrom<EndpointMachine>>().toEqualTypeOf<EndpointInput>();
expectTypeOf<EmittedFrom<EndpointMachine>>().toEqualTypeOf<EndpointReport>();
expectTypeOf<EventFrom<EndpointMachine>>().toEqualTypeOf<EndpointCommand>();
expectTypeOf<EventFrom<typeof snapshot>>().toEqualTypeOf<EndpointCommand>();
expectTypeOf<ContextFrom<typeof snapshot>>().toEqualTypeOf<object>();
