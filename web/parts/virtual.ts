// Draws only the part of a long list that is in view.
import {
  defaultRangeExtractor,
  elementScroll,
  observeElementOffset,
  observeElementRect,
  Virtualizer,
} from "@tanstack/virtual-core";
import { useLayoutEffect, useMemo, useReducer, useRef, useState } from "preact/hooks";

type Keyed = { key: string };
type List = Virtualizer<HTMLElement, HTMLElement>;

type Options<Item> = {
  items: Item[];
  estimate(item: Item): number;
  /** Adds to the indexes in view those that must be drawn wherever they are. */
  pin?(indexes: number[]): number[];
};

/**
 * Each drawn item needs `data-index` and `ref={list.measureElement}`. When items are added or removed
 * above those in view, the view stays on what it showed.
 */
export function useVirtual<Item extends Keyed>({ items, estimate, pin }: Options<Item>) {
  const scroller = useRef<HTMLDivElement>(null);
  const [, redraw] = useReducer<number, void>((count) => count + 1, 0);
  const options = {
    count: items.length,
    overscan: 8,
    // Near enough that the first draw has its rows.
    initialRect: { width: innerWidth, height: innerHeight - 100 },
    getScrollElement: () => scroller.current,
    getItemKey: useMemo(() => (index: number) => items[index]?.key ?? index, [items]),
    estimateSize: (index: number) => estimate(items[index] as Item),
    rangeExtractor: (range: Parameters<typeof defaultRangeExtractor>[0]) => {
      const indexes = defaultRangeExtractor(range);
      return pin ? [...new Set(pin(indexes))].filter((index) => index >= 0).sort((a, b) => a - b) : indexes;
    },
    scrollToFn: elementScroll,
    observeElementRect,
    observeElementOffset,
    onChange: () => redraw(),
  };
  const [list] = useState<List>(() => new Virtualizer<HTMLElement, HTMLElement>(options));

  const previous = useRef(items);
  const landmark = previous.current === items ? null : findLandmark(list, previous.current, items);
  previous.current = items;
  list.setOptions(options);
  list.getTotalSize();
  const shift = landmark ? startOf(list, landmark.index) - landmark.start : 0;
  if (shift) list.scrollOffset = Math.max(0, (scroller.current?.scrollTop ?? 0) + shift);

  useLayoutEffect(() => list._didMount(), []);
  useLayoutEffect(() => {
    if (shift) scroller.current?.scrollTo({ top: list.scrollOffset ?? 0 });
    list._willUpdate();
  });

  const drawn = list.getVirtualItems().map((place) => ({ place, item: items[place.index] as Item }));
  return { scroller, list, drawn };
}

export const startOf = (list: List, index: number) => list.measurementsCache[index]?.start ?? list.getTotalSize();

/** The first item in view that is still there, or else the nearest one above: its new index and its old start. */
function findLandmark(list: List, before: Keyed[], after: Keyed[]) {
  if (!list.range || !list.scrollOffset) return null;
  const indexes = new Map(after.map(({ key }, index) => [key, index]));
  const survivor = (old: number) => {
    const index = indexes.get(before[old]?.key ?? "");
    return index === undefined ? null : { index, start: startOf(list, old) };
  };
  const { startIndex, endIndex } = list.range;
  let found = null;
  for (let old = startIndex; !found && old <= endIndex; old++) found = survivor(old);
  for (let old = startIndex - 1; !found && old >= 0; old--) found = survivor(old);
  return found;
}
