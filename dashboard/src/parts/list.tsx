// A list that pages to its end, and keeps still while the person is in it.

import type { ComponentChildren } from 'preact';
import type { Paged } from '../live/live';
import { useSteady } from '../live/steady';

export function More({ onClick, children = 'Show more' }: { onClick: (() => void) | undefined; children?: string }) {
  return onClick ? (
    <button type="button" class="more" onClick={onClick}>
      {children}
    </button>
  ) : null;
}

interface ListProps<Row> extends Paged<Row> {
  empty: string;
  look?: 'items' | 'letters' | 'branches';
  label?: string;
  children: (row: Row, isGone: boolean) => ComponentChildren;
}

export function List<Row extends { id: string }>({
  rows,
  more,
  empty,
  look = 'items',
  label,
  children,
}: ListProps<Row>) {
  const [list, placed] = useSteady<Row, HTMLUListElement>(rows ?? []);
  if (placed.length === 0) return <p class={`empty ${look}`}>{rows ? empty : 'Loading…'}</p>;
  return (
    <>
      <ul ref={list} class={look} aria-label={label}>
        {placed.map(({ row, isGone }) => (
          <li key={row.id} class={isGone ? 'gone' : undefined}>
            {children(row, isGone)}
          </li>
        ))}
      </ul>
      <More onClick={more} />
    </>
  );
}

interface ItemProps {
  href: string;
  title: string;
  aside: ComponentChildren;
  children: ComponentChildren;
}

/** Its text may be cut, since its link leads to all of it. */
export function Item({ href, title, aside, children }: ItemProps) {
  return (
    <>
      <a class="clamp" href={href} dir="auto">
        {title}
      </a>
      <span class="quiet aside">{aside}</span>
      <div class="detail quiet">{children}</div>
    </>
  );
}
