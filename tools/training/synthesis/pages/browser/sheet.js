// A dense sheet of panels, each with its own theme: many styles of controls, and the graphics that resemble them.
import {createButton, createColumn, createField, createRow, createSpan} from './blocks.js';
import {createIcon, createIconTile, createToggle, createWidgets} from './controls.js';
import {NATIVE_TOGGLES} from './frameworks.js';
import {createPicture, createSwatch} from './graphics.js';
import {chance, choose, chooseWeighted, context, integer, repeat, uniform} from './random.js';
import {createBadge} from './tables.js';
import {createLabel} from './text.js';
import {createColor, createTheme, createWidgetCss} from './theme.js';

const PANEL_WIDTH = 220, PANEL_HEIGHT = 180;
const wrapIcon = (html, style) => `<span data-icon="other" style="display:inline-flex;flex:none;align-items:center;justify-content:center;${style}">${html.replaceAll(/data-icon|data-decoration/g, 'data-inner')}</span>`;

function createFolder(size) {
  const color = chance(0.7) ? `hsl(${integer(38, 50)} 95% ${integer(55, 72)}%)` : createColor();
  return `<svg data-icon="other" viewBox="0 0 16 16" style="width:${size}px;height:${size}px;flex:none"><path d="M0 2h6l2 2h8v10H0z" style="fill:${color};filter:brightness(.88)"/><path d="M0 5.5h6l2-1.5h8v10H0z" style="fill:${color}"/></svg>`;
}

function createGraphic(size = integer(13, 24)) {
  const {theme} = context, square = `width:${size}px;height:${size}px`;
  return chooseWeighted([
    [4, () => createIcon(null, {size, color: theme.mix(integer(25, 75))})], [2, () => createIcon(null, {size})], [2, () => createIcon('file', {size})], [1, () => createFolder(size)], [1, () => createIconTile(size)],
    [1, () => wrapIcon(createIcon(choose(['check', 'close', 'other']), {size: size * 0.7, color: '#fff'}), `${square};border-radius:50%;background:radial-gradient(at 40% 20%,#fffa,transparent 60%),${choose(['#1a9a1a', '#c22', createColor()])};box-shadow:0 0 0 1px #8888`)],
    [1, () => wrapIcon(createPicture(size - 5, size - integer(5, 9)), `${square};background:#fff;box-shadow:0 0 2px #0009`)],
    [1, () => wrapIcon(createIcon('other', {size: size * 0.7}), `${square};border-radius:${choose([3, 99])}px;${choose([`background:${theme.mix(14)}`, `border:1px solid ${theme.border}`])}`)],
    [1, () => createSwatch(integer(7, 16), chance(0.7) ? createColor() : theme.mix(integer(50, 90)))], [0.7, () => createBadge(integer(0, 9))],
    [0.7, () => `<span data-decoration style="width:${integer(20, 50)}px;height:${integer(8, 16)}px;border-radius:${choose([0, 99])}px;background:${createColor()};opacity:${uniform(0.3, 1)}"></span>`],
  ])();
}

function createPanelRow(role) {
  const gap = choose([0, 0, 1, 3, 5, 8]), label = createSpan(createLabel(), `margin-left:${gap < 3 ? 3 : 0}px`);
  return chooseWeighted([
    [3, () => createRow(repeat(2, () => createToggle(role) + createSpan(createLabel(), 'margin-right:6px')), `gap:${integer(3, 8)}px`)],
    [2, () => repeat(2, () => createRow(createToggle('checkbox') + choose([createFolder, createGraphic])(16) + label, `gap:${gap}px`))],
    [1.5, () => createRow(label + createToggle(role), 'justify-content:space-between')],
    [1, () => createRow(repeat(3, () => createSpan(createToggle('checkbox'), `display:flex;padding:1px 20px;border:solid ${context.theme.strongBorder};border-width:1px 0`)), 'gap:0')],
    [3, () => createRow(repeat(2, () => createGraphic() + createSpan(createLabel())))], [2, () => createRow(repeat(6, () => createGraphic()))],
    [2, () => createRow(createField(integer(80, 190)))], [1.5, () => createRow(createButton() + createButton())],
  ])();
}

export function createSheet(width, height) {
  const panels = [];
  while (panels.length < Math.floor(width / PANEL_WIDTH) * Math.ceil(height / PANEL_HEIGHT)) {
    const theme = context.theme = createTheme(null, false), role = choose(['checkbox', 'checkbox', 'radio', 'switch']);
    context.widgets = {...createWidgets(theme), ...chance(0.15) ? {hasMixedState: false, ...NATIVE_TOGGLES} : {}};
    panels.push(createColumn(`<style>@scope{${createWidgetCss(theme)}}</style>${repeat(7, () => createPanelRow(role))}`,
      `box-sizing:border-box;flex:1 0 ${PANEL_WIDTH}px;height:${PANEL_HEIGHT}px;padding:8px;gap:${integer(1, 8)}px;overflow:hidden;font-size:${theme.fontSize}px;background:${theme.background};color:${theme.foreground};color-scheme:${theme.isDark ? 'dark' : 'light'}`));
  }
  return `<div style="display:flex;flex-wrap:wrap">${panels.join('')}</div>`;
}
