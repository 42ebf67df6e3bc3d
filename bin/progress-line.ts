import type { Progress } from 'millrace';
import { countText, timeText } from 'millrace/kernel';

const BAR = 16;
const LEAST_NAME = 12;

let widthOf = (text: string) => text.length;

/** From then on a wide character counts as two columns. A short run need not wait for the tables that this takes. */
export async function measureWideText(): Promise<void> {
  widthOf = (await import('string-width')).default;
}

const rateText = (rate: number) =>
  rate >= 1e6 ? `${(rate / 1e6).toFixed(1)}M` : rate >= 1e4 ? `${Math.round(rate / 1e3)}k` : countText(rate);

/** A task's line in so many columns. The least useful figures go first, and then the start of its name. */
export function progressLine(
  name: string,
  progress: Progress | undefined,
  milliseconds: number,
  width: number,
  withBar: boolean,
): string {
  const { done, total, unit = '', fraction = total ? (done as number) / total : undefined } = progress ?? {};
  const filled = Math.round(BAR * Math.min(1, fraction ?? 0));
  const left =
    fraction && fraction < 1 && `${timeText(Math.max(1000, (milliseconds * (1 - fraction)) / fraction))} left`;
  // In the order shown, each with how soon it is dropped.
  let parts = (
    [
      [withBar && fraction !== undefined && '█'.repeat(filled) + '░'.repeat(BAR - filled), 4],
      [fraction !== undefined && `${Math.floor(100 * fraction)}%`, 0],
      [
        done !== undefined &&
          `${countText(done)}${total === undefined ? '' : ` of ${countText(total)}`} ${unit}`.trim(),
        1,
      ],
      [done && milliseconds > 0 && `${rateText((1000 * done) / milliseconds)}/s`, 3],
      [left || timeText(milliseconds), 2],
    ] as [string | false | undefined, number][]
  ).filter(([text]) => text);
  const figures = () => parts.map(([text]) => text).join('  ');
  for (
    let rank = 4;
    rank > 0 && parts.length > 1 && figures().length + 2 + Math.min(name.length, LEAST_NAME) > width;
    rank--
  )
    parts = parts.filter(([, own]) => own !== rank);
  const room = Math.max(1, width - figures().length - 2);
  const letters = [...name].slice(-room);
  const isCut = widthOf(name) > room;
  while (isCut && widthOf(letters.join('')) >= room) letters.shift();
  return `${isCut ? `…${letters.join('')}` : name}  ${figures()}`.slice(0, width);
}
