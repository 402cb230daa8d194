// What the person is reading or aiming at, which must stay where it is while the page changes around it.

import { options } from 'preact';

/** A pointer that has been still for this long was left there, unless it is on a button. */
const RESTING_MS = 15_000;
/** Longer than a double click, so that its second half lands on nothing new. */
const SETTLE_MS = 700;
const STEADY_PX = 8;

let pointer: { x: number; y: number; at: number } | undefined;
let hasJumped = false;
/** Room above the page, for when it cannot scroll up far enough. */
let headroom = 0;

/** What was aimed at as the render under way began. Until it is over, the page may be shifted under the pointer. */
let rendering: { aimed: Element | undefined } | undefined;

/** A `more` button is meant to be pushed on by what it reveals. */
function aimedAt(): Element | undefined {
  if (rendering) return rendering.aimed;
  const element = pointer && document.elementFromPoint(pointer.x, pointer.y);
  return element?.closest('main :is(li, tr, form, button, a)') && !element.closest('.more') ? element : undefined;
}

function inUse(): Element | undefined {
  const { activeElement } = document;
  return activeElement?.matches('main :focus-visible') ? activeElement : undefined;
}

/** Whether the rows of this list must keep their places for now. */
export function isHeld(list: Element): boolean {
  const [aimed, selection] = [aimedAt(), getSelection()];
  const isResting = pointer && performance.now() - pointer.at > RESTING_MS && !aimed?.closest('button');
  const selected = selection?.isCollapsed ? undefined : selection?.anchorNode;
  return [isResting ? undefined : aimed, inUse(), selected].some((node) => node && list.contains(node));
}

/** After the person's own action its row may go, unless they have moved on to aim at something else. */
export function settle(): void {
  const from = pointer;
  setTimeout(() => {
    if (from && pointer && Math.hypot(pointer.x - from.x, pointer.y - from.y) < STEADY_PX) pointer = undefined;
  }, SETTLE_MS);
}

function setHeadroom(px: number): void {
  headroom = px;
  document.documentElement.style.setProperty('--headroom', `${px}px`);
}

/** Scrolls the page on purpose. */
export function jump(scroll: () => void): void {
  [pointer, hasJumped] = [undefined, true];
  setHeadroom(0);
  document.body.style.minHeight = '';
  scroll();
}

/** Renders, and then scrolls by as much as that has moved what is aimed at or typed in. */
function renderInPlace(render: () => void): void {
  const aimed = aimedAt();
  const anchor = aimed ?? inUse()?.closest('textarea');
  const before = anchor?.getBoundingClientRect();
  hasJumped = false;
  if (!anchor && headroom) setHeadroom(0);
  rendering = { aimed };
  try {
    render();
  } finally {
    rendering = undefined;
  }
  if (!before || hasJumped || !anchor?.checkVisibility() || before.bottom < 0 || before.top > innerHeight) return;
  const moved = anchor.getBoundingClientRect().top - before.top;
  if (Math.abs(moved) < 1) return;
  const top = scrollY + moved - headroom;
  setHeadroom(Math.max(0, -top));
  document.body.style.minHeight = `${Math.max(0, top) + innerHeight}px`;
  scrollTo(0, Math.max(0, top));
}

export function keepAimSteady(): void {
  const note = ({ clientX: x, clientY: y }: PointerEvent) => {
    pointer = { x, y, at: performance.now() };
  };
  const forget = () => {
    pointer = undefined;
  };
  addEventListener('pointermove', note);
  addEventListener('pointerdown', note);
  addEventListener('keydown', forget);
  document.documentElement.addEventListener('mouseleave', forget);
  options.debounceRendering = (render) => queueMicrotask(() => renderInPlace(render));
}
