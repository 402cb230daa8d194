// The start of a view: its heading, which is also the tab's title.

import { type ComponentChildren, createContext } from 'preact';
import { useContext, useLayoutEffect } from 'preact/hooks';

/** How much waits on the signed-in agent. */
export const WaitingContext = createContext(0);

export function useTitle(title: string): void {
  const waiting = useContext(WaitingContext);
  useLayoutEffect(() => {
    document.title = `${waiting ? `(${waiting}) ` : ''}${title} · sortroom`;
  }, [title, waiting]);
}

export function Heading({
  title,
  note,
  children,
}: {
  title: string;
  note?: ComponentChildren;
  children?: ComponentChildren;
}) {
  useTitle(title);
  return (
    <div class="heading">
      <div>
        <h1 dir="auto">{title}</h1>
        {note && <p class="quiet">{note}</p>}
      </div>
      {children}
    </div>
  );
}

export function Loading() {
  return <h1 class="empty">Loading…</h1>;
}

export function Missing({ what, children }: { what: string; children: ComponentChildren }) {
  return (
    <div class="page narrow">
      <Heading title={`No such ${what}`} note={children} />
    </div>
  );
}
