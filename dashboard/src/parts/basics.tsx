// Small pieces that every page uses.

import type { ComponentChildren } from 'preact';
import { useId } from 'preact/hooks';
import type { Tier } from 'sortroom';
import { agentLink } from '../data/address';

export type Tone = 'plain' | 'good' | 'busy' | 'warn' | 'bad';

export const count = (amount: number, noun: string): string =>
  `${amount.toLocaleString('en')} ${noun}${amount === 1 ? '' : 's'}`;

export const capital = (word: string): string => word.charAt(0).toUpperCase() + word.slice(1);

export function Badge({ tone = 'plain', children }: { tone?: Tone; children: ComponentChildren }) {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function TierBadge({ tier = 'normal' }: { tier?: Tier }) {
  const tones = { critical: 'bad', urgent: 'warn', deferred: 'plain' } as const;
  return tier === 'normal' ? null : <Badge tone={tones[tier]}>{capital(tier)}</Badge>;
}

export function AgentName({ name }: { name: string }) {
  return (
    <a class="name" href={agentLink(name)}>
      {name}
    </a>
  );
}

/** Of many recipients it gives the number, so the names must be shown elsewhere. */
export function Route({ from, to }: { from: string | null; to: string | string[] }) {
  const names = [to].flat();
  return (
    <span class="route">
      <b>{from ?? 'post office'}</b> <span aria-hidden="true">→</span>
      <span class="unseen">to</span> <b>{names.length > 3 ? count(names.length, 'agent') : names.join(', ')}</b>
    </span>
  );
}

export function Problem({ children }: { children: ComponentChildren }) {
  return children ? (
    <p class="problem" role="alert">
      {children}
    </p>
  ) : null;
}

export function Card({
  title,
  note,
  children,
}: {
  title: string;
  note?: ComponentChildren;
  children: ComponentChildren;
}) {
  return (
    <section class="card" aria-label={title}>
      <header>
        <h2>{title}</h2>
        {note && <span class="quiet">{note}</span>}
      </header>
      {children}
    </section>
  );
}

/** Those without a value are left out. */
export function Facts({
  of,
  layout = 'facts',
}: {
  of: Record<string, ComponentChildren>;
  layout?: 'facts' | 'fields';
}) {
  const facts = Object.entries(of).filter(([, value]) => value);
  return facts.length === 0 ? null : (
    <dl class={layout}>
      {facts.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd dir="auto">{value}</dd>
        </div>
      ))}
    </dl>
  );
}

interface ChoiceProps<Value> {
  label: string;
  value: Value;
  /** Each value with its words. */
  options: (readonly [Value, string])[];
  onChange: (value: Value) => void;
  isRequired?: boolean;
}

export function Choice<Value extends string | number>({
  label,
  value,
  options,
  onChange,
  isRequired,
}: ChoiceProps<Value>) {
  const id = useId();
  function change({ currentTarget }: { currentTarget: HTMLSelectElement }) {
    const option = options[currentTarget.selectedIndex];
    if (option) onChange(option[0]);
  }
  return (
    <span class="choice">
      <label for={id}>{label}</label>
      <select id={id} required={isRequired} value={value} onChange={change}>
        {options.map(([value, words]) => (
          <option key={value} value={value}>
            {words}
          </option>
        ))}
      </select>
    </span>
  );
}

export const named = (names: string[]) => [...new Set(names)].map((name) => [name, name] as const);
