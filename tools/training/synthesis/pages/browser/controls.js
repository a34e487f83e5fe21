// Icons and framework-free controls. Toggle styles follow the platforms' proportions, with random variation.
import {chance, choose, chooseWeighted, context, integer, uniform} from './random.js';
import {createColor, mixColors} from './theme.js';

const STATUS_COLORS = {error: '#e5392f', warning: '#f0a30a', success: '#22a04b', info: '#1f7ae0', help: '#1f7ae0'};
// The attributes that extract.js reads. `state` is {checked, mixed, selected, disabled}.
export function formatLabel(role, state = {}) {
  const isToggle = /checkbox|radio|switch/.test(role);
  const names = [isToggle && (state.mixed ? 'mixed' : state.checked ? 'checked' : 'unchecked'), state.selected && 'selected', state.disabled && 'disabled'];
  return `data-role="${role}" data-state="${names.filter(Boolean).join(' ')}"`;
}

export function createIcon(name = null, {size = Math.round(context.theme.fontSize * uniform(1, 1.4)), color = null} = {}) {
  const iconSet = chance(0.85) ? context.theme.iconSet : choose(context.corpus.iconSets);
  name ??= chance(0.35) ? choose(Object.keys(iconSet.named)) : 'other';
  const svg = name === 'file' ? choose(context.corpus.fileIcons) : choose(name === 'other' ? iconSet.others : iconSet.named[name] ?? context.corpus.iconSets[0].named[name]);
  color ??= STATUS_COLORS[name] && chance(0.7) ? STATUS_COLORS[name] : chance(0.12) ? createColor() : 'inherit';
  return `<span class="x-icon" data-icon="${/file|chevron/.test(name) ? 'other' : name}" style="width:${size}px;height:${size}px;color:${color}">${svg}</span>`;
}

// A glyph on a coloured tile, as in mobile settings; a hard negative for checked toggles.
export function createIconTile(size = integer(16, 32)) {
  const icon = createIcon('other', {size: Math.round(size * 0.65), color: '#fff'}).replace('data-icon', 'data-inner');
  return `<span data-icon="other" style="display:inline-flex;flex:none;align-items:center;justify-content:center;width:${size}px;height:${size}px;border-radius:${choose([3, 6, 99])}px;background:${createColor()}">${icon}</span>`;
}

function createToggleStyle(theme) {
  const {mix, accent, isDark, onAccent} = theme, white = isDark ? mix(18) : '#fff';
  const base = {size: integer(12, 20), radius: integer(0, 5), stroke: choose([1, 1, 1.5, 2]), border: theme.strongBorder, fill: theme.field, onFill: accent, mark: onAccent,
    markWidth: uniform(1.3, 2.8), dot: uniform(0.17, 0.3), isRadioFilled: chance(0.5), switchHeight: integer(14, 26), switchRatio: uniform(1.65, 2.2), thumb: uniform(0.7, 0.88), track: 'filled'};
  return {...base, ...chooseWeighted([
    [3, {}], [1, {border: mix(integer(14, 26)), stroke: 1}],
    [1.5, {size: 13, radius: 0, stroke: 1, border: mix(80), fill: white, onFill: null, mark: theme.foreground, markWidth: 1.4, isRadioFilled: false, dot: 0.27, track: 'outlined', thumb: 0.5}], // Windows 10
    [1.5, {size: choose([13, 13, 16, 20]), radius: 3, stroke: 1, border: mix(60), fill: mix(4), markWidth: 1.3, isRadioFilled: true, track: 'outlined', thumb: 0.62, switchHeight: 20, switchRatio: 2}], // Windows 11
    [1.5, {size: integer(12, 16), radius: 3.5, stroke: 1, border: mix(26), fill: white, markWidth: 2.2, isRadioFilled: true, dot: 0.2, thumb: 0.9, hasShadow: true}], // macOS
    [1.5, {size: integer(15, 19), radius: 2, stroke: 2, border: mix(62), fill: 'none', isRadioFilled: false, dot: 0.26, track: 'thin', switchHeight: 20, switchRatio: 1.85, thumb: 1}], // Material 2
    [1, {size: integer(15, 19), radius: 2, stroke: 2, fill: 'none', isRadioFilled: false, track: 'outlined', switchHeight: integer(16, 32), switchRatio: 1.62, thumb: 0.75, offThumb: 0.5}], // Material 3
    [theme.isPhone ? 6 : 0.7, {size: 21, radius: choose([5, 11]), stroke: 1.5, border: mix(28), switchColor: chance(0.7) ? '#34c759' : accent, switchHeight: integer(24, 31), switchRatio: 1.65, thumb: 0.88, hasShadow: true}], // iOS
    [1, {size: integer(14, 18), radius: integer(3, 6), stroke: choose([1, 2]), border: mix(24), markWidth: 2.4, isRadioFilled: true, switchHeight: integer(22, 26), switchRatio: 1.85}], // GTK
    [1, {size: 14, radius: 1, stroke: 1, border: mix(38), fill: white, onFill: null, mark: mix(85), markWidth: 2, isRadioFilled: false, dot: 0.2}], // Qt Fusion
    [1.3, {size: integer(14, 18), radius: 3, stroke: 1, border: mix(integer(14, 40)), fill: mix(isDark ? integer(10, 18) : 3), onFill: null, mark: theme.foreground, markWidth: 1.4, isRadioFilled: false}], // Editors
    [0.6, {onFill: null, mark: accent, isRadioFilled: false, border: mix(integer(14, 40)), stroke: 1, radius: integer(3, 6), size: integer(16, 20), hasSquareMark: true}],
    [0.7, {onFill: null, mark: accent, isRadioFilled: false}],
  ])};
}

function drawCheckable(role, state, style, accent) {
  const {size, stroke} = style, isOn = state.checked || state.mixed, center = size / 2;
  const isFilled = isOn && style.onFill && (role === 'checkbox' || style.isRadioFilled), markColor = isFilled || !style.onFill ? style.mark : accent;
  const radius = role === 'radio' ? center : style.radius;
  const frame = `<rect x="${stroke / 2}" y="${stroke / 2}" width="${size - stroke}" height="${size - stroke}" rx="${radius}" style="stroke-width:${stroke};fill:${isFilled ? accent : style.fill};stroke:${isOn && style.onFill ? accent : style.border}"/>`;
  if (!isOn) return frame;
  if (role === 'radio') return `${frame}<circle cx="${center}" cy="${center}" r="${size * style.dot}" style="fill:${markColor}"/>`;
  if (state.checked && style.hasSquareMark) return `${frame}<rect x="${size * 0.27}" y="${size * 0.27}" width="${size * 0.46}" height="${size * 0.46}" rx="${radius / 2}" style="fill:${markColor}"/>`;
  if (state.mixed && !style.onFill && !style.hasSquareMark) return `${frame}<rect x="${size * 0.23}" y="${size * 0.23}" width="${size * 0.54}" height="${size * 0.54}" style="fill:${markColor}"/>`;
  const path = state.mixed ? 'M4 8H12' : style.checkPath;
  return `${frame}<path transform="scale(${size / 16})" d="${path}" style="fill:none;stroke:${markColor};stroke-width:${style.markWidth};stroke-linecap:${style.lineCap}"/>`;
}

function drawSwitch({checked}, style, accent, width, height) {
  const {mix, background, onAccent} = context.theme, isThin = style.track === 'thin', isOutlined = style.track === 'outlined' && !checked;
  const inset = isThin ? height * 0.16 : 0.75, thumbRadius = height / 2 * (checked ? style.thumb : style.offThumb ?? style.thumb) - (isThin ? 0.5 : 0);
  const trackColor = checked ? isThin ? mixColors(accent, background, 50) : accent : isOutlined ? mix(5) : mix(style.offPercent);
  const thumbColor = isOutlined ? mix(62) : checked ? isThin ? accent : onAccent : style.offThumbColor, x = checked ? width - height / 2 : height / 2;
  return `<rect x="${inset}" y="${inset}" width="${width - 2 * inset}" height="${height - 2 * inset}" rx="${style.isSquare ? 3 : height / 2 - inset}" style="fill:${trackColor};stroke-width:1.3;stroke:${isOutlined ? mix(62) : 'none'}"/>`
    + `<rect x="${x - thumbRadius}" y="${height / 2 - thumbRadius}" width="${2 * thumbRadius}" height="${2 * thumbRadius}" rx="${style.isSquare ? 2 : thumbRadius}" style="fill:${thumbColor};${isThin || style.hasShadow ? 'filter:drop-shadow(0 1px 1px #0006)' : ''}"/>`;
}

// Returns the widget set of a page without a framework; frameworks.js overrides its members.
export function createWidgets(theme) {
  const style = {...createToggleStyle(theme), lineCap: choose(['round', 'butt']), offPercent: integer(14, 42), isSquare: chance(0.06), offThumbColor: theme.isDark && chance(0.5) ? theme.mix(70) : '#fff',
    checkPath: choose(['M3.5 8.3L6.5 11.3L12.5 4.8', 'M4.5 8.2L7 10.7L11.5 5.6', 'M4 8.5L7 12L12 4', 'M2.8 8L6.2 11.5L13.3 4.3'])};
  const arrowStyle = choose(['chevron', 'chevron', 'chevron', 'triangle', 'triangle', 'double', 'accent', 'boxed']), disabledOpacity = uniform(0.35, 0.5), isSelectButton = chance(0.25);
  const formatDisabled = state => state.disabled ? `opacity:${disabledOpacity};` : '';
  const createArrow = () => {
    const path = {triangle: 'M4 6h8l-4 4.5z', double: 'M5 6l3-3 3 3M5 10l3 3 3-3', accent: 'M5 6.5l3-3 3 3M5 9.5l3 3 3-3'}[arrowStyle] ?? 'M4 6l4 4 4-4';
    const frame = {accent: `background:${theme.accent};color:${theme.onAccent};border-radius:4px`, boxed: `border-left:1px solid ${theme.border};height:100%;padding-left:3px;box-sizing:content-box`}[arrowStyle] ?? '';
    return `<svg data-icon="other" viewBox="0 0 16 16" style="width:16px;height:16px;flex:none;margin-left:auto;${frame}"><path d="${path}" style="${arrowStyle === 'triangle' ? 'fill:currentColor' : 'fill:none;stroke:currentColor;stroke-width:1.4'}"/></svg>`;
  };
  const createToggle = role => state => {
    const height = role === 'switch' ? style.switchHeight : style.size, width = role === 'switch' ? Math.round(height * style.switchRatio) : height;
    const accent = state.disabled && style.offPercent % 2 ? theme.mix(65) : (role === 'switch' && style.switchColor) || theme.accent;
    const shapes = role === 'switch' ? drawSwitch(state, style, accent, width, height) : drawCheckable(role, state, style, accent);
    return `<svg ${formatLabel(role, state)} style="width:${width}px;height:${height}px;flex:none;overflow:visible;vertical-align:middle;${formatDisabled(state)}">${shapes}</svg>`;
  };
  const formatFocus = state => !state.disabled && chance(0.1) ? `outline:${integer(1, 2)}px solid ${chance(0.7) ? theme.accent : '#dc3545'};outline-offset:-1px;` : '';
  return {
    checkbox: createToggle('checkbox'), radio: createToggle('radio'), switch: createToggle('switch'), hasMixedState: true, tableClass: null,
    button: (html, state) => `<button class="x-button ${state.primary ? 'x-primary' : ''}" ${state.disabled ? 'disabled' : ''} style="${chance(0.2) ? `--color:${createColor()}` : ''}" ${formatLabel('button', state)}>${html}</button>`,
    textbox: (text, state, width) => `<span class="x-field" ${formatLabel('textbox', state)} style="width:${width}px;${formatDisabled(state)}${formatFocus(state)}${state.rows ? `height:${state.rows * 22}px;align-items:start;padding-top:4px;white-space:normal;resize:both` : ''}">`
      + `${!state.rows && chance(0.18) ? createIcon('search') : ''}<span class="${state.placeholder ? 'x-muted' : ''}" style="${chance(0.08) ? 'border-right:1px solid' : ''}">${text}</span>`
      + `${!state.rows && chance(0.1) ? `<span style="margin-left:auto;display:flex">${createIcon(choose(['close', 'search', 'other']))}</span>` : ''}</span>`,
    combobox: (text, state, width) => `<span class="${isSelectButton ? 'x-button' : 'x-field'}" ${formatLabel('combobox', state)} style="min-width:${chance(0.3) ? 0 : width}px;padding:0 4px 0 8px;text-transform:none;${formatDisabled(state)}${formatFocus(state)}"><span>${text}</span>${createArrow()}</span>`,
    slider: (percent, width) => {
      if (chance(0.25)) return `<input type="range" ${formatLabel('slider')} value="${percent}" style="width:${width}px;accent-color:${theme.accent}">`;
      const size = integer(10, 20);
      return `<span ${formatLabel('slider')} style="display:inline-flex;align-items:center;width:${width}px;height:${size}px;--track:${integer(2, 6)}px"><span style="flex:${percent};height:var(--track);background:${chance(0.8) ? theme.accent : theme.mix(25)}"></span>`
        + `<span style="width:${size}px;height:${size}px;box-sizing:border-box;border-radius:${choose([99, 99, 3])}px;${choose([`background:${theme.accent}`, 'background:#fff;box-shadow:0 0 2px 1px #0005', `border:2px solid ${theme.accent}`])}"></span><span style="flex:${100 - percent};height:var(--track);background:${theme.mix(22)}"></span></span>`;
    },
    progressbar: (percent, width) => `<span ${formatLabel('progressbar')} style="display:inline-flex;overflow:hidden;width:${width}px;height:${integer(4, 18)}px;border-radius:${choose([0, 3, 99])}px;background:${theme.mix(integer(10, 22))}"><span style="width:${percent}%;background:${chance(0.6) ? theme.accent : createColor()}"></span></span>`,
  };
}

export function createToggle(role, state = {}) {
  const isMixed = role === 'checkbox' && context.widgets.hasMixedState && chance(0.07);
  return context.widgets[role]({checked: !isMixed && chance(role === 'radio' ? 0.35 : 0.5), mixed: isMixed, disabled: chance(0.08), ...state});
}
