// How far down each view was when a link left it, so that Back returns there.

import { jump } from './aim';

/** A view fills as its reads come back. After this long it is left where it is. */
const FILLING_MS = 3000;

let filling: ResizeObserver | undefined;

export function rememberPlaces(): void {
  addEventListener('click', ({ target }) => {
    if (target instanceof Element && target.closest('a[href^="#"]')) history.replaceState({ top: scrollY }, '');
  });
  for (const input of ['wheel', 'pointerdown', 'keydown']) addEventListener(input, () => filling?.disconnect());
}

/** Scrolls a view that has just opened to its top, or to where it was left. */
export function takePlace(view: Element, returns: boolean): void {
  const top: number = (returns && history.state?.top) || 0;
  history.replaceState(null, '');
  filling?.disconnect();
  jump(() => scrollTo(0, top));
  if (!top) return;
  const observer = new ResizeObserver(() => scrollTo(0, top));
  observer.observe(view);
  setTimeout(() => observer.disconnect(), FILLING_MS);
  filling = observer;
}
