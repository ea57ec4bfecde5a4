// Compares two API listings by shape, so that a type whose name is not exported may be renamed.
import { alternativesOf, declarationOf, membersOf, nameOf, textOf } from './listing.ts';
import type { Listing, Node } from './listing.ts';

/** Who makes a value of the type. `either` is for an exported type, apart from its uses. */
type Maker = 'user' | 'hawser' | 'either';

const OPPOSITE = { user: 'hawser', hawser: 'user', either: 'either' } as const;

/** Programs pass these back to Hawser, but never make one, so they may gain members. */
const MADE_BY_HAWSER = [
  'AdapterContext',
  'AdapterInstance',
  'IngressQueue',
  'Link',
  'ReconcileContext',
  'Runtime',
  'Store',
];

const SETTINGS = /(Options|Params|Config|Input)$/;

function makerOf(name: string, usual: Maker): Maker {
  if (MADE_BY_HAWSER.includes(name)) return 'hawser';
  return usual === 'either' && SETTINGS.test(name) ? 'user' : usual;
}

const isNullish = ({ type }: Node) => /^TS(Undefined|Null)Keyword$/.test(type);
const isAnything = ({ type }: Node) => /^TS(Unknown|Any)Keyword$/.test(type);
const isReference = ({ type }: Node) => /^(TSTypeReference|TSInterfaceHeritage)$/.test(type);
const typeOf = (node: Node): Node => node.typeAnnotation.typeAnnotation;
const isRequired = (parameter: Node) => !parameter.optional && parameter.type !== 'RestElement';
const shortest = (lists: string[][]) => lists.toSorted((a, b) => a.length - b.length)[0]!;

/** What a program written against `released` could no longer do with `current`. */
export function findApiBreaks(released: Listing, current: Listing) {
  /** A pair that is being compared counts as sound meanwhile, which ends recursive types. */
  const compared = new Map<string, string[]>();

  function declarations(was: Node, is: Node, maker: Maker): string[] {
    const key = [was.page.specifier, was.start, is.page.specifier, is.start, maker].join();
    if (compared.has(key)) return compared.get(key)!;
    compared.set(key, []);
    const { name } = was.id;
    const [before, after] = [was, is].map((node) => node.typeAnnotation ?? node);
    const breaks = [
      ...typeParameters(was, is, name),
      ...types(before, after, makerOf(name, maker), name),
    ];
    compared.set(key, breaks);
    return breaks;
  }

  function typeParameters(was: Node, is: Node, at: string) {
    const [before, after] = [was, is].map((node): Node[] => node.typeParameters?.params ?? []);
    if (after!.length < before!.length) return [`${at} lost a type parameter`];
    return after!.flatMap(({ default: usual, constraint, name }, index) => {
      const old = before![index];
      if (!usual && (!old || old.default)) return [`${at} requires the type ${name.name}`];
      if (!old || !constraint) return [];
      if (!old.constraint) return [`${at} constrains the type ${name.name}`];
      return types(old.constraint, constraint, 'either', `${at}<${name.name}>`);
    });
  }

  function unions(before: Node[], after: Node[], maker: Maker, at: string) {
    const lost = before.flatMap((was) => {
      const namesakes = after.filter((is) => nameOf(was) && nameOf(is) === nameOf(was));
      const candidates = namesakes.length > 0 ? namesakes : after;
      const nearest = shortest(candidates.map((is) => types(was, is, maker, at)));
      // Hawser may always give what it once gave only sometimes.
      if (nearest.length === 0 || (maker === 'hawser' && isNullish(was))) return [];
      const hasParts = namesakes.length > 0 || was.returnType || membersOf(was);
      return hasParts ? nearest : [`${at} lost ${textOf(was)}`];
    });
    // What Hawser gives may come in new kinds, told apart by a tag.
    const gained = (maker === 'hawser' ? after : [])
      .filter((is) => !(before.length > 1 && (is.literal || membersOf(is))))
      .filter((is) => before.every((was) => types(was, is, maker, at).length > 0))
      .map((is) => `${at} can be ${textOf(is)}`);
    return lost.length > 0 ? lost : gained;
  }

  function objects(was: Node, is: Node, maker: Maker, at: string) {
    const [before, after] = [membersOf(was)!, membersOf(is)!];
    const kept = [...before].flatMap(([name, old]) => {
      const member = after.get(name);
      const place = `${at}.${name}`;
      if (!member) return [`${place} is gone`];
      if (maker === 'user' && old.optional && !member.optional) return [`${place} is required`];
      // A program may also read a value that it has made itself.
      if (!old.optional && member.optional) return [`${place} is optional`];
      return overloads(old.types, member.types, maker, place);
    });
    const added = [...(maker === 'user' ? after : [])]
      .filter(([name, { optional }]) => !optional && !before.has(name))
      .map(([name]) => `${at}.${name} is required`);
    return [...kept, ...added];
  }

  function overloads(before: Node[], after: Node[], maker: Maker, at: string) {
    return before.flatMap((was) => shortest(after.map((is) => types(was, is, maker, at))));
  }

  function functions(was: Node, is: Node, maker: Maker, at: string) {
    const parameters = was.params.flatMap((old: Node, index: number) => {
      const parameter = is.params[index];
      if (!parameter) return [`${at} lost its argument ${index + 1}`];
      const place = `${at}(${index + 1})`;
      const breaks = types(typeOf(old), typeOf(parameter), OPPOSITE[maker], place);
      return breaks.filter((text) => !(parameter.optional && text === `${place} lost undefined`));
    });
    const needsMore = is.params.filter(isRequired).length > was.params.filter(isRequired).length;
    const [before, after] = [was, is].map((node) => node.returnType?.typeAnnotation);
    const isUnread = !before || (before.type === 'TSVoidKeyword' && maker !== 'user');
    return [
      ...typeParameters(was, is, at),
      ...parameters,
      ...(maker === 'hawser' && needsMore ? [`${at} requires another argument`] : []),
      ...(isUnread ? [] : types(before, after, maker, `${at}()`)),
    ];
  }

  /** Syntax with no rule of its own must stay the same, apart from the types within it. */
  function syntax(was: Node, is: Node, maker: Maker, at: string): string[] {
    const changed = [`${at} was ${textOf(was)}, and is ${textOf(is)}`];
    if (was.type !== is.type) return changed;
    return Object.keys(was)
      .filter((key) => !['start', 'end', 'raw'].includes(key))
      .flatMap((key) => {
        const [before, after] = [[was[key]].flat(), [is[key]].flat()];
        if (before.length !== after.length) return changed;
        return before.flatMap((part, index) => {
          if (part?.type && after[index]?.type) return types(part, after[index], maker, at);
          return JSON.stringify(part) === JSON.stringify(after[index]) ? [] : changed;
        });
      });
  }

  function typeArguments(was: Node, is: Node, maker: Maker, at: string) {
    const defaults = declarationOf(is)?.typeParameters?.params.map((each: Node) => each.default);
    const after: Node[] = Object.assign(defaults ?? [], is.typeArguments?.params);
    return (was.typeArguments?.params ?? []).flatMap((argument: Node, index: number) =>
      after[index] ? types(argument, after[index], maker, at) : [`${at} lost a type argument`],
    );
  }

  function types(was: Node, is: Node, maker: Maker, at: string): string[] {
    if (maker !== 'hawser' && isAnything(is)) return [];
    // Each is assignable to the other, as test/types/tags.ts shows.
    if (
      at === 'EndpointActor' &&
      nameOf(was) === 'ActorRefFrom' &&
      nameOf(is) === 'ActorRefFromLogic'
    )
      return typeArguments(was, is, maker, at);
    // This is `string`, written so that an editor still suggests the literals beside it.
    if (was.type === 'TSStringKeyword' && textOf(is).endsWith('| (string & {})')) return [];
    const [before, after] = [alternativesOf(was), alternativesOf(is)];
    if (before.length > 1 || after.length > 1) return unions(before, after, maker, at);
    const [old, now] = [was, is].map((node) => isReference(node) && declarationOf(node));
    // A generic type of ours may take its argument, or give it.
    if (old && now)
      return [...declarations(old, now, maker), ...typeArguments(was, is, 'either', at)];
    if (membersOf(was) && membersOf(is)) return objects(was, is, maker, at);
    if (old && old.typeAnnotation) return types(old.typeAnnotation, is, maker, at);
    if (now && now.typeAnnotation) return types(was, now.typeAnnotation, maker, at);
    if (was.returnType !== undefined && is.returnType !== undefined)
      return functions(was, is, maker, at);
    if (isReference(was) && nameOf(was) && nameOf(was) === nameOf(is))
      return typeArguments(was, is, maker, at);
    return syntax(was, is, maker, at);
  }

  function exported(before: Node[], after: Node[], name: string) {
    const [was, is] = [before[0]!, after[0]!];
    if (was.type === 'TSDeclareFunction' || was.type === 'VariableDeclaration') {
      const toType = (node: Node) => (node.declarations ? typeOf(node.declarations[0].id) : node);
      return overloads(before.map(toType), after.map(toType), 'hawser', name);
    }
    if (was.type !== 'ClassDeclaration') return declarations(was, is, 'either');
    return is.type === was.type ? declarations(was, is, 'hawser') : [`${name} is not a class`];
  }

  const breaks = [...released.values()].flatMap(({ specifier, exports }) =>
    [...exports].flatMap(([name, was]) => {
      const is = current.get(specifier)?.exports.get(name);
      if (!is) return [`${specifier} does not export ${name}`];
      const before = released.get(was.from)?.declarations.get(was.name);
      const after = current.get(is.from)?.declarations.get(is.name);
      if (before && after) return exported(before, after, name);
      return was.from === is.from && was.name === is.name ? [] : [`${name} is something else`];
    }),
  );
  return [...new Set(breaks)];
}
