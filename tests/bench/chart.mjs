// Draws the README's chart: ./dev bench sends | node tests/bench/chart.mjs > docs/sends.svg

import { text } from 'node:stream/consumers';

const printed = await text(process.stdin);

function rates(how, peer) {
  const line = new RegExp(`^Node, nodeHttp\\(\\), ${how}, beside ${peer} .* ([\\d,]+) against ([\\d,]+)`, 'm');
  return printed
    .match(line)
    .slice(1)
    .map((figure) => Number(figure.replaceAll(',', '')));
}

const label = (x, y, words, more = '') => `<text x="${x}" y="${y}" ${more}>${words}</text>`;

function panel(how, top) {
  const [[ours, nats], [, redis]] = [rates(how, 'NATS'), rates(how, 'Redis')];
  const bars = [
    ['sortroom, synced', ours, '#2f55d4'],
    ['Redis streams, synced', redis, '#9aa3b2'],
    ['NATS JetStream, not synced', nats, '#9aa3b2'],
  ];
  const bar = ([name, rate, colour], index) => {
    const [y, width] = [top + 12 + index * 24, Math.round((360 * rate) / Math.max(ours, nats, redis))];
    const box = `<rect x="210" y="${y}" width="${width}" height="18" rx="2" fill="${colour}"/>`;
    return label(202, y + 14, name, 'text-anchor="end"') + box + label(216 + width, y + 14, rate.toLocaleString('en'));
  };
  return [label(12, top, `200-byte sends a second from Node, ${how}`, 'font-weight="bold"'), ...bars.map(bar)];
}

console.log(
  [
    '<svg xmlns="http://www.w3.org/2000/svg" width="640" height="236" font-family="sans-serif" font-size="13" fill="#1c2230">',
    '<title>Sends a second, beside Redis and NATS</title><rect width="640" height="236" rx="6" fill="#fff"/>',
    ...panel('64 in flight', 24),
    ...panel('one at a time', 138),
    '</svg>',
  ].join('\n'),
);
