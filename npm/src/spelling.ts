// A field of several words may be written in camelCase or in snake_case. Only an input's own fields are looked at, so
// the keys inside a user's `meta` or `data` are never touched.

type Camel<Name> = Name extends `${infer Head}_${infer Rest}` ? `${Head}${Capitalize<Camel<Rest>>}` : Name;
type Snake<Name> = Name extends `${infer First}${infer Rest}`
  ? `${First extends Lowercase<First> ? First : `_${Lowercase<First>}`}${Snake<Rest>}`
  : Name;
/** `never` for a name of one word. */
type Other<Name> = Exclude<Camel<Name> | Snake<Name>, Name> & string;

type LongNames<T> = { [Name in keyof T]-?: [Other<Name>] extends [never] ? never : Name }[keyof T];
type RequiredLongNames<T> = { [Name in LongNames<T>]: undefined extends T[Name] ? never : Name }[LongNames<T>];
/** For each of `Names`, a choice between its two spellings. */
type OneOfEach<T, Names extends keyof T> = {
  [Name in Names]: (choice: Record<Name, T[Name]> | Record<Other<Name>, T[Name]>) => void;
}[Names] extends (choice: infer All) => void
  ? All
  : never;

/** `T`, with each field in either spelling. */
export type EitherSpelling<T> = ([RequiredLongNames<T>] extends [never]
  ? T
  : Omit<T, RequiredLongNames<T>> & OneOfEach<T, RequiredLongNames<T>>) & {
  [Name in keyof T as Other<Name>]?: T[Name];
};

const otherSpelling = (name: string): string =>
  name.includes('_')
    ? name.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase())
    : name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);

const areEqual = (one: unknown, other: unknown): boolean =>
  Object.is(one, other) || (typeof one === 'object' && JSON.stringify(one) === JSON.stringify(other));

/**
 * @internal Makes the function that gives an input the spellings of `T`. It copies an input only to change it, and
 * throws the `refusal` if the two spellings of a field disagree. The compiler sees to it that `names` is complete.
 */
export function speller<T>(
  names: Record<LongNames<T>, true>,
  refusal = (words: string): Error => new TypeError(words),
): (input: EitherSpelling<T>) => T {
  const pairs = Object.keys(names).map((name) => [name, otherSpelling(name)] as const);
  return (input) => {
    let fields = input as Record<string, unknown>;
    if (typeof fields !== 'object' || fields === null) return fields;
    for (const [name, other] of pairs) {
      if (fields[other] === undefined) continue;
      const { [other]: value, ...rest } = fields;
      if (value !== null && rest[name] != null && !areEqual(rest[name], value)) {
        throw refusal(`\`${other}\` and \`${name}\` are the same field, and were given different values.`);
      }
      rest[name] ??= value;
      fields = rest;
    }
    return fields as T;
  };
}
