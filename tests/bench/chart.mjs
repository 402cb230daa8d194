// Draws the README's chart: ./dev bench deliveries | node tests/bench/chart.mjs > docs/deliveries.svg

import { text } from 'node:stream/consumers';

const PANEL_HEIGHT = 82;
const printed = await text(process.stdin);
const rows = [...printed.matchAll(/^Deliveries, (.*), beside Redis .* ([\d,]+) against ([\d,]+)/gm)];
if (rows.length === 0) throw new Error('The input is not what `./dev bench deliveries` prints.');

const label = (x, y, words, more = '') => `<text x="${x}" y="${y}" ${more}>${words}</text>`;

function panel([, from, ...figures], place) {
  const top = 24 + place * PANEL_HEIGHT;
  const rates = figures.map((figure) => Number(figure.replaceAll(',', '')));
  const bar = ([name, colour], index) => {
    const [y, width] = [top + 12 + index * 24, Math.round((420 * rates[index]) / Math.max(...rates))];
    const box = `<rect x="130" y="${y}" width="${width}" height="18" rx="2" fill="${colour}"/>`;
    return label(122, y + 14, name, 'text-anchor="end"') + box + label(136 + width, y + 14, figures[index]);
  };
  const title = label(12, top, `Sent, received and acked a second among 64 agents: ${from}`, 'font-weight="bold"');
  return [title, bar(['sortroom', '#2f55d4'], 0), bar(['Redis streams', '#9aa3b2'], 1)];
}

const size = `width="640" height="${12 + rows.length * PANEL_HEIGHT}"`;
console.log(
  [
    `<svg xmlns="http://www.w3.org/2000/svg" ${size} font-family="sans-serif" font-size="13" fill="#1c2230">`,
    `<title>Deliveries a second, beside Redis. Both sync before they answer.</title><rect ${size} rx="6" fill="#fff"/>`,
    ...rows.flatMap(panel),
    '</svg>',
  ].join('\n'),
);
