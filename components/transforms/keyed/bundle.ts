// A step delivers once for each buffer, so several pages go as one bundle.

import { copyBytes, type Parcel, scratch } from 'millrace/kernel';

/** Where each page lies, unless it is absent. */
export type Bundle<Meta> = ({ start: number; end: number; meta: Meta } | undefined)[];

export function bundle<Meta>(pages: readonly (Parcel<Meta> | undefined)[]): Parcel<Bundle<Meta>> {
  let end = 0;
  const places = pages.map((page) => {
    end += page?.bytes.length ?? 0;
    return page && { start: end - page.bytes.length, end, meta: page.meta };
  });
  if (pages.length === 1 && pages[0]) return { bytes: pages[0].bytes, meta: places };
  const base = scratch.allocate(end);
  for (const [index, place] of places.entries())
    if (place) copyBytes((pages[index] as Parcel).bytes, scratch.bytes, base + place.start);
  return { bytes: scratch.bytes.subarray(base, base + end), meta: places };
}

export function pagesIn<Meta>(bytes: Uint8Array, places: Bundle<Meta>): (Parcel<Meta> | undefined)[] {
  return places.map((place) => place && { bytes: bytes.subarray(place.start, place.end), meta: place.meta });
}
