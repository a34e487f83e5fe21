// Charts, pictures and decorations: foreground that is neither text nor a control.
import {chance, choose, context, integer, repeat, uniform} from './random.js';
import {createLabel, createWord} from './text.js';
import {createColor} from './theme.js';

const createSvgText = (x, y, text, anchor = 'middle') => `<text x="${x}" y="${y}" text-anchor="${anchor}" style="fill:currentColor;font-size:.88em">${text}</text>`;

function drawPie(width, height, colors) {
  const radius = Math.min(width, height) * 0.42, thickness = chance(0.5) ? radius : radius * uniform(0.3, 0.55), weights = colors.map(() => uniform(1, 5));
  const total = weights.reduce((sum, weight) => sum + weight);
  let offset = 0;
  return weights.map((weight, index) => `<circle cx="${width / 2}" cy="${height / 2}" r="${radius - thickness / 2}" pathLength="${total}" stroke-dasharray="${weight} ${total}" stroke-dashoffset="${weight - (offset += weight)}" style="fill:none;stroke:${colors[index]};stroke-width:${thickness}"/>`).join('');
}

function drawAxesChart(kind, width, height, colors) {
  const {mix} = context.theme, left = kind === 'horizontal' ? 90 : 48, bottom = height - 24, top = 10, tickCount = integer(3, Math.min(7, Math.floor(height / 30))), step = choose([1, 2, 5, 10, 20, 25, 50, 100, 500, 0.5]);
  const count = integer(3, Math.max(3, Math.floor(kind === 'horizontal' ? height / 30 : width / 70))), hasGrid = chance(0.7), fillRatio = uniform(0.5, 0.85), firstYear = integer(1990, 2020);
  const createCategory = choose([index => firstYear + index, index => 'Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec'.split(' ')[index % 12], () => createWord().slice(0, 7), index => index * 10]);
  const drawLine = (path, percent) => `<path d="${path}" style="fill:none;stroke:${mix(percent)}"/>`, axes = chance(0.7) ? drawLine(`M${left} ${top}V${bottom}H${width - 4}${chance(0.3) ? `V${top}Z` : ''}`, integer(30, 100)) : '';
  if (kind === 'horizontal') {
    const pitch = (bottom - top) / count;
    return axes + repeat(tickCount, index => createSvgText(left + index * (width - left) / tickCount, height - 6, index * step))
      + repeat(count, index => `${createSvgText(left - 6, top + (index + 0.5) * pitch + 4, createCategory(index), 'end')}<rect x="${left}" y="${top + (index + 0.5 - fillRatio / 2) * pitch}" width="${uniform(0.1, 0.95) * (width - left)}" height="${pitch * fillRatio}" fill="${colors[0]}"/>`);
  }
  const pitch = (width - left) / count, getX = index => left + (index + 0.5) * pitch, getRandomY = () => top + uniform(0.05, 0.9) * (bottom - top), hasMarkers = kind === 'scatter' || chance(0.4);
  const ticks = repeat(tickCount + 1, index => { const y = Math.round(bottom - index * (bottom - top) / tickCount) + 0.5; return createSvgText(left - 6, y + 4, index * step, 'end') + (hasGrid ? drawLine(`M${left} ${y}H${width}`, 14) : ''); });
  const series = colors.map((color, seriesIndex) => {
    const barWidth = pitch * fillRatio / colors.length, pointCount = kind === 'bar' ? count : count * choose([1, 1, 4]);
    const points = Array.from({length: pointCount}, (_, index) => [getX(index * (count - 1) / (pointCount - 1)), getRandomY()]);
    if (kind === 'bar') return points.map(([x, y]) => `<rect x="${x + (seriesIndex - colors.length / 2) * barWidth}" y="${y}" width="${barWidth - 1}" height="${bottom - y}" fill="${color}"/>`).join('');
    return (kind === 'area' ? `<polygon points="${getX(0)},${bottom} ${points.join(' ')} ${getX(count - 1)},${bottom}" fill="${color}" opacity=".3"/>` : '')
      + (kind === 'scatter' ? '' : `<polyline points="${points.join(' ')}" fill="none" stroke="${color}" stroke-width="2"/>`) + (hasMarkers ? points.map(([x, y]) => `<circle cx="${x}" cy="${y}" r="3.5" fill="${color}"/>`).join('') : '');
  });
  return ticks + axes + series.join('') + repeat(count, index => createSvgText(getX(index), height - 6, createCategory(index)));
}

export function createSwatch(size = integer(8, 16), color = createColor()) {
  return `<span data-decoration style="display:inline-block;flex:none;width:${size}px;height:${size}px;background:${color};border-radius:${choose([0, 2, 99])}px;${chance(0.25) ? 'border:1px solid #888' : ''}"></span>`;
}

export function createChart(availableWidth) {
  const kind = choose(['bar', 'bar', 'line', 'line', 'area', 'scatter', 'horizontal', 'pie']), width = Math.max(200, Math.min(availableWidth, integer(300, 900))), height = Math.round(Math.max(140, width * uniform(0.35, 0.7)));
  const colors = Array.from({length: kind === 'pie' ? integer(3, 5) : integer(1, 3)}, createColor);
  const legend = colors.length > 1 ? `<div class="x-row" style="justify-content:center;flex-wrap:wrap">${colors.map(color => `${createSwatch(11, color)}<span>${createLabel()}</span>`).join('')}</div>` : '';
  const svg = `<svg style="display:block;width:${width}px;height:${height}px">${kind === 'pie' ? drawPie(width, height, colors) : drawAxesChart(kind, width, height, colors)}</svg>`;
  return `<div data-chart style="width:${width}px">${chance(0.5) ? `<div style="text-align:center;font-weight:700">${createLabel()}</div>` : ''}${chance(0.5) ? legend + svg : svg + legend}</div>`;
}

export function createPicture(width, height, radius = 0) {
  const layers = repeat(integer(2, 5), () => `radial-gradient(${integer(10, 70)}% ${integer(10, 70)}% at ${integer(0, 100)}% ${integer(0, 100)}%,${createColor()} ${integer(20, 90)}%,transparent),`);
  return `<span data-decoration style="display:block;flex:none;width:${width}px;height:${height}px;border-radius:${radius}px;background:${layers}${createColor()}"></span>`;
}

export function createBackgroundPattern() {
  const color = context.theme.mix(integer(10, 35)), pitch = integer(10, 26);
  const watermark = `<svg xmlns='http://www.w3.org/2000/svg' width='${integer(160, 300)}' height='150'><text x='10' y='100' transform='rotate(-${integer(15, 35)} 80 80)' font-size='${integer(14, 24)}' fill='gray' opacity='${uniform(0.08, 0.2)}'>${createWord()} ${integer(1000, 9999)}</text></svg>`;
  return choose([`background-image:radial-gradient(${color} 1px,transparent 1.4px);background-size:${pitch}px ${pitch}px`, `background-image:url(&quot;data:image/svg+xml,${encodeURIComponent(watermark)}&quot;)`]);
}
