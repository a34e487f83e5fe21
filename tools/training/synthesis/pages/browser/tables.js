// Data tables and spreadsheets.
import {createIcon, createToggle, formatLabel} from './controls.js';
import {chance, choose, chooseWeighted, context, integer, repeat} from './random.js';
import {createAction, createIdentifier, createLabel, createPhrase, createValueGenerator} from './text.js';
import {createColor, mixColors} from './theme.js';

let tableCount = 0;

export function createBadge(text = createLabel()) {
  const color = createColor(), {background, foreground} = context.theme;
  const fill = choose([`background:${color};color:#fff`, `background:${mixColors(color, background, 18)};color:${mixColors(color, foreground, 60)}`, `border:1px solid ${color}`]);
  return `<span style="display:inline-block;white-space:nowrap;font-size:.85em;line-height:1.4;padding:0 ${integer(4, 8)}px;border-radius:${choose([3, 4, 99])}px;${fill}">${text}</span>`;
}

function createColumn(index) {
  const createText = createValueGenerator(), emptyRatio = chance(0.15) ? 0.35 : 0;
  const createCell = chooseWeighted([
    [16, createText], [1.5, () => `<span class="x-link">${createText()}</span>`], [1, () => `<span class="x-mono">${createText()}</span>`],
    [1, () => `<div style="white-space:normal;min-width:130px">${createPhrase(2, 12)}</div>`], [1, () => `${createIcon(choose(['file', null]))} ${createText()}`],
    ...index ? [[1, () => createBadge()], [0.7, () => createIcon(choose(['success', 'error', 'check', 'close']))], [0.5, () => createIcon('edit') + ' ' + createIcon('delete')],
      [0.4, () => createToggle('switch')], [0.5, () => createToggle('checkbox')], [0.3, () => context.widgets.button(createAction(), {})], [0.3, () => context.widgets.progressbar(integer(5, 95), 80)]] : [],
  ]);
  return {createCell: () => chance(emptyRatio) ? '' : createCell(), align: chooseWeighted([[6, 'left'], [index ? 3 : 0, 'right'], [1, 'center']])};
}

function createTableCss(selector) {
  const {mix, accent, onAccent, background} = context.theme, line = `1px solid ${chance(0.8) ? context.theme.border : mix(integer(50, 100))}`;
  const borders = choose([`border:${line}`, `border:${line}`, `border-bottom:${line}`, `border-bottom:${line}`, `border-right:${line}`, '']);
  const header = choose([`background:${mix(integer(5, 15))}`, `background:${mix(7)};font-weight:400`, `background:${accent};color:${onAccent}`, `border-bottom:2px solid ${mix(50)}`, '',
    `color:${mix(65)};text-transform:uppercase;font-size:.85em`, `font-weight:400;color:${mix(70)};border-bottom:${line}`, `background:${mix(85)};color:${background}`]);
  return `${selector}{border-collapse:collapse;color:inherit;font-size:inherit;${chance(0.3) ? `border:${line}` : ''}}${selector} :is(td,th){padding:${choose([0, 1, 2, 3, 4, 6, 8, 11])}px ${borders.startsWith('border:') ? choose([1, 2, 4, 6, 10]) : choose([6, 8, 12, 16])}px;${borders}}
    ${selector} thead th{${header}}${chance(0.35) ? `${selector} tbody tr:nth-child(${choose(['odd', 'even'])}){background:${mix(integer(3, 9))}}` : ''}`;
}

export function createTable(width) {
  const {widgets, theme} = context, id = `table-${tableCount++}`, isFramework = widgets.tableClass && chance(0.8);
  const columns = Array.from({length: integer(2, Math.max(2, Math.min(10, Math.floor(width / theme.fontSize / 8.5))))}, (_, index) => createColumn(index));
  if (chance(0.18)) columns.unshift({createCell: () => createToggle('checkbox', {disabled: false}), align: 'left', isSelector: true});
  const createHeading = chance(0.2) ? createIdentifier : createLabel, isSortable = chance(0.2), rowCount = chooseWeighted([[3, integer(2, 5)], [4, integer(5, 12)], [2, integer(12, 28)]]);
  const formatCell = (tag, column, html) => `<${tag} style="text-align:${column.align};white-space:nowrap;${column.isSelector ? 'width:20px' : ''}">${html}</${tag}>`;
  const headings = columns.map(column => formatCell('th', column, column.isSelector ? column.createCell() : createHeading() + (isSortable && chance(0.6) ? createIcon('chevron', {size: 12}) : '')));
  const selectedIndex = !isFramework && chance(0.25) ? integer(0, rowCount - 1) : -1;
  const rows = repeat(rowCount, index => `<tr ${index === selectedIndex ? `${formatLabel('row', {selected: true})} style="background:${mixColors(theme.accent, theme.background, 28)}"` : ''}>`
    + `${columns.map(column => formatCell('td', column, column.createCell())).join('')}</tr>`);
  return `<div style="overflow:hidden"><style>${isFramework ? '' : createTableCss('#' + id)}</style><table id="${id}" class="${isFramework ? choose(widgets.tableClass) : ''}" style="margin:0;table-layout:auto;width:${chance(0.65) ? '100%' : 'auto'}">`
    + `${chance(0.92) ? `<thead><tr>${headings.join('')}</tr></thead>` : ''}<tbody>${rows}</tbody></table></div>`;
}

export function createSpreadsheet(width) {
  const {mix, accent, background} = context.theme, id = `table-${tableCount++}`, columnCount = Math.ceil(width / 95), rowCount = integer(14, 40);
  const columns = Array.from({length: integer(Math.min(3, columnCount), columnCount)}, () => ({createCell: createValueGenerator(), align: choose(['left', 'right', 'right', 'center'])}));
  const dataRowCount = integer(5, rowCount), headerStyle = choose(['', 'font-weight:700', `font-weight:700;background:${mixColors(createColor(), background, 35)}`, `background:${accent};color:${context.theme.onAccent}`]);
  const createCell = (row, index) => {
    const column = row < dataRowCount && columns[index], outline = chance(0.006) ? `outline:2px solid ${accent};` : '';
    return column ? `<td style="${outline}text-align:${column.align};${row ? '' : headerStyle}">${row ? chance(0.06) ? '' : column.createCell() : createLabel()}</td>` : '<td></td>';
  };
  return `<div style="overflow:hidden"><style>#${id}{border-collapse:collapse;margin:0;color:inherit;font-size:inherit;table-layout:auto}#${id} :is(td,th){border:1px solid ${mix(integer(10, 24))};padding:0 ${integer(1, 4)}px;white-space:nowrap;line-height:${choose([1.3, 1.5, 1.7])}}
    #${id} td{min-width:${integer(50, 90)}px}#${id} th{min-width:26px;background:${mix(integer(3, 12))};color:${mix(75)};font-weight:400;text-align:center}</style>`
    + `<table id="${id}" data-spreadsheet><tr><th></th>${repeat(columnCount, index => `<th>${String.fromCharCode(65 + index)}</th>`)}</tr>`
    + `${repeat(rowCount, row => `<tr ${row ? '' : 'data-header'}><th>${row + 1}</th>${repeat(columnCount, index => createCell(row, index))}</tr>`)}</table></div>`;
}
