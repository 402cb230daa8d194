import type { ComponentChildren } from 'preact';
import { useId, useLayoutEffect, useRef, useState } from 'preact/hooks';

/** It may open under the pointer, so it takes no click that continues the one that opened it. */
function dropRepeatedClick(event: MouseEvent) {
  if (event.detail < 2) return;
  event.preventDefault();
  event.stopPropagation();
}

interface DialogProps {
  title: string;
  onClose: () => void;
  /** Closing through the element gives the focus back to where it was. */
  children: (close: () => void) => ComponentChildren;
}

function Dialog({ title, onClose, children }: DialogProps) {
  const [dialog, id] = [useRef<HTMLDialogElement>(null), useId()];
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} class="card" aria-labelledby={id} onClose={onClose} onClickCapture={dropRepeatedClick}>
      <h2 id={id}>{title}</h2>
      {children(() => dialog.current?.close())}
    </dialog>
  );
}

export function DialogButton({ words, ...dialog }: Omit<DialogProps, 'onClose'> & { words: string }) {
  const [isOpen, setIsOpen] = useState(false);
  return (
    <>
      <button type="button" onClick={() => setIsOpen(true)}>
        {words}
      </button>
      {isOpen && <Dialog {...dialog} onClose={() => setIsOpen(false)} />}
    </>
  );
}
