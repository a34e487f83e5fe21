// Content blocks. Each takes the available width in CSS pixels and returns HTML.
import {createIcon, createIconTile, createToggle, formatLabel} from './controls.js';
import {createChart, createPicture, createSwatch} from './graphics.js';
import {chance, choose, chooseWeighted, context, integer, repeat, uniform} from './random.js';
import {createBadge, createSpreadsheet, createTable} from './tables.js';
import {chooseLocalized, createAction, createFileName, createIdentifier, createLabel, createOption, createPhrase, createSentence, createUrl, createValue, createValueGenerator} from './text.js';
import {createColor, mixColors} from './theme.js';

export const createRow = (html, style = '') => `<div class="x-row" style="${style}">${html}</div>`;
export const createColumn = (html, style = '') => `<div class="x-column" style="${style}">${html}</div>`;
export const createSpan = (html, style = '') => `<span style="${style}">${html}</span>`;
export const SPACER = '<span style="flex:1"></span>';
const createHeading = () => `<div style="font-size:${uniform(1.05, 2).toFixed(2)}em;font-weight:${choose([400, 700, 700])}">${chance(0.5) ? createLabel() : createPhrase(2, 4)}</div>`;
const createCaption = text => `<span data-caption>${text}</span>`;
const createDescription = () => `<div class="x-muted" style="font-size:.9em;white-space:normal">${createPhrase(4, 14)}</div>`;
const formatSelection = () => { const {accent, background, onAccent, mix} = context.theme; return choose([`background:${accent};color:${onAccent}`, `background:${mixColors(accent, background, integer(16, 35))}`, `background:${mix(integer(13, 22))}`, `background:${mixColors(accent, background, 14)};color:${accent};box-shadow:inset 3px 0 ${accent}`]); };

export function createButton() {
  const html = (chance(0.15) ? createIcon(null, {color: 'inherit'}) + ' ' : '') + createAction();
  return context.widgets.button(html, {primary: chance(0.4), disabled: chance(0.13)});
}
export const createButtons = () => chance(0.15) ? createColumn(repeat(integer(1, 2), createButton), `max-width:${integer(180, 420)}px`)
  : createRow(repeat(integer(1, 4), createButton), `flex-wrap:wrap;justify-content:${choose(['start', 'end'])}`);
const createSearchBar = width => createRow(context.widgets.textbox(chance(0.7) ? createAction() : '', {placeholder: chance(0.7)}, integer(100, Math.max(100, width - 110))) + createButton(), `gap:${choose([0, 0, 4])}px`);

export function createField(width) {
  const {widgets} = context, disabled = chance(0.1);
  return chooseWeighted([
    [3, () => widgets.textbox(createValue(), {disabled}, width)], [1.5, () => widgets.textbox(createPhrase(1, 3) + choose(['', '...', '…']), {placeholder: true}, width)], [1.2, () => widgets.textbox('', {}, width)],
    [4, () => widgets.combobox(choose([createLabel, createValue])(), {disabled}, Math.min(width, integer(60, 320)))],
  ])();
}

function createForm(width) {
  const isInline = width > 330 && chance(0.55), labelWidth = integer(110, 170), suffix = choose(['', '', ':', ':', ' *']), align = choose(['left', 'left', 'right']);
  const fieldWidth = Math.round((width - (isInline ? labelWidth + 20 : 0)) * uniform(0.5, 1)), weight = choose([400, 400, 700]);
  return createColumn(repeat(integer(2, 6), () => {
    const {widgets} = context;
    const control = chooseWeighted([[10, () => createField(fieldWidth)], [0.7, () => widgets.textbox(chance(0.6) ? createPhrase(3, 9) : '', {rows: integer(3, 5)}, fieldWidth)], [0.9, () => widgets.slider(integer(0, 100), Math.min(260, fieldWidth))],
      [0.7, () => widgets.progressbar(integer(5, 95), fieldWidth)], [1.2, () => createToggle(choose(['switch', 'checkbox']))]])();
    const label = createSpan(createCaption(createLabel() + suffix), `font-weight:${weight};${isInline ? `min-width:${labelWidth}px;text-align:${align}` : ''}`);
    return isInline ? createRow(label + control + (chance(0.12) ? createButton() : ''), '').replace('<div', '<div data-group') : `<div data-group><div>${label}</div>${createRow(control)}${chance(0.2) ? createDescription() : ''}</div>`;
  }) + (chance(0.5) ? createButtons() : ''));
}

function createOptionList(width) {
  const role = choose(['checkbox', 'checkbox', 'radio', 'radio', 'switch']), isHorizontal = width > 350 && chance(0.25), hasDescriptions = !isHorizontal && chance(0.2), gap = integer(3, 12);
  const items = repeat(integer(2, 6), () => {
    const disabled = chance(0.1), label = createSpan(createCaption(isHorizontal ? createLabel() : createOption()), disabled ? 'opacity:.5' : '');
    return `<div data-group class="x-row" style="gap:${gap}px">${createToggle(role, {disabled})}<div>${label}${hasDescriptions ? createDescription() : ''}</div>${chance(0.08) ? createIcon(choose(['help', 'info'])) : ''}</div>`;
  });
  return isHorizontal ? createRow(items, 'gap:6px 18px;flex-wrap:wrap') : createColumn(items);
}

export function createSettingsList() {
  const {theme} = context, role = choose(['switch', 'switch', 'switch', 'checkbox', 'radio']), createPrefix = choose([() => '', () => '', createIcon, createIconTile]), hasDescriptions = chance(0.4);
  const style = `padding:${integer(4, 12)}px 8px;${choose(['', `border-bottom:1px solid ${theme.border}`, `background:${theme.surface};margin-bottom:3px;border-radius:${theme.radius}px`])}`;
  return `<div>${repeat(integer(2, 7), () => {
    const control = chooseWeighted([[6, () => createToggle(role)], [1.3, () => createField(integer(90, 150))], [0.7, createButton], [1.5, () => `<span class="x-muted">${createValue()}</span>${createIcon('chevron')}`]])();
    return `<div data-group class="x-row" style="${style}">${createPrefix()}<div style="flex:1;min-width:0;overflow:hidden">${createCaption(createOption())}${hasDescriptions ? createDescription() : ''}</div>${control}</div>`;
  })}</div>`;
}

export function createTree(_, itemCount = integer(5, 16)) {
  const hasCheckboxes = chance(0.25), createPrefix = choose([() => createIcon('file', {size: 16}), () => createIcon('file', {size: 16}), createIcon, () => '']), gap = integer(hasCheckboxes ? 0 : 2, 6);
  const createName = hasCheckboxes ? createOption : choose([createFileName, createFileName, createLabel]), selectedIndex = integer(0, itemCount), padding = integer(0, 3), hasGuides = chance(0.3), hasBoxExpanders = chance(0.25);
  const createExpander = () => hasBoxExpanders
    ? `<svg data-icon="other" style="width:9px;height:9px;margin:0 3px;flex:none"><path d="M.5 .5h8v8h-8zM2 4.5h5${chance(0.6) ? 'M4.5 2v5' : ''}" style="fill:none;stroke:${context.theme.muted}"/></svg>` : createIcon('chevron', {size: 14, color: 'inherit'});
  let depth = 0;
  return `<div>${repeat(itemCount, index => {
    depth = Math.max(0, Math.min(3, depth + integer(-1, 1)));
    const indent = repeat(depth, () => `<span style="width:10px;align-self:stretch;${hasGuides ? `border-right:1px solid ${context.theme.border}` : ''}"></span>`);
    return `<div data-group class="x-row" ${index === selectedIndex ? formatLabel('row', {selected: true}) : ''} style="gap:${gap}px;padding:${padding}px 4px;${index === selectedIndex ? formatSelection() : ''}">${indent}`
      + `${chance(0.4) ? createExpander() : '<span style="width:14px"></span>'}${hasCheckboxes ? createToggle('checkbox') : ''}${createPrefix()}${createSpan(createCaption(createName()), 'margin-left:2px')}${chance(0.12) ? SPACER + createSpan(choose('MUAD12'), `color:${createColor()}`) : ''}</div>`;
  })}</div>`;
}

export function createMenu(_, itemCount = integer(4, 10)) {
  const createPrefix = choose([() => '', createIcon, createIcon, () => createSwatch(9)]), padding = integer(2, 9), selectedIndex = integer(0, itemCount);
  const createSuffix = choose([() => '', () => '', () => `<span class="x-muted">${choose(['Ctrl+', 'Alt+', 'Ctrl+Shift+'])}${choose('ABCNOPSVXZ')}</span>`, () => createBadge(integer(0, 30)), () => createSpan(integer(0, 200)), () => createIcon('chevron')]);
  return `<div>${repeat(itemCount, index => `<div class="x-row" ${index === selectedIndex ? formatLabel('row', {selected: true}) : ''} style="padding:${padding}px 10px;${index === selectedIndex ? `${formatSelection()};border-radius:${context.theme.radius}px` : ''}">`
    + `${createPrefix()}${createSpan(chance(0.5) ? createLabel() : createAction())}${SPACER}${chance(0.7) ? createSuffix() : ''}</div>${chance(0.12) ? `<div style="border-top:1px solid ${context.theme.border};margin:3px 0"></div>` : ''}`)}</div>`;
}

export function createTabs(width) {
  const {theme} = context, count = integer(2, Math.max(2, Math.min(7, Math.floor(width / 110)))), selectedIndex = integer(0, count - 1), isEditor = chance(0.25), line = `1px solid ${theme.border}`;
  const underline = `box-shadow:inset 0 -${integer(2, 3)}px ${theme.accent};color:${choose([theme.accent, theme.foreground])}`;
  const [bar, normal, selected] = choose([[`border-bottom:${line}`, '', underline], ['', `color:${theme.muted}`, underline], [`border-bottom:${line}`, `color:${theme.accent}`, `border:${line};border-bottom:0;margin-bottom:-1px;background:${theme.background};border-radius:4px 4px 0 0`],
    [`background:${theme.mix(10)}`, `color:${theme.muted};border-right:${line}`, `background:${theme.background};box-shadow:inset 0 ${integer(0, 2)}px ${theme.accent}`], [`border-bottom:${line}`, `border:${line};background:${theme.mix(8)}`, `border:${line};border-bottom:0;margin-bottom:-1px;background:${theme.background}`],
    [`background:${theme.mix(10)};width:fit-content;padding:2px;border-radius:7px`, '', `background:${theme.isDark ? theme.mix(28) : '#fff'};border-radius:5px;box-shadow:0 1px 2px #0003`]]);
  const padding = `${integer(3, 10)}px ${integer(7, 18)}px`;
  return createRow(repeat(count, index => `<span class="x-row" ${formatLabel('tab', {selected: index === selectedIndex})} style="gap:6px;padding:${padding};${index === selectedIndex ? selected : normal}">`
    + `${isEditor ? createIcon('file', {size: 15}) + createSpan(createFileName()) + (chance(0.6) ? createIcon('close', {size: 13}) : '') : createSpan(createLabel())}</span>`), `gap:0;${bar}`);
}

export function createToolbar(width) {
  const size = integer(14, 22), createIconButton = () => createSpan(createIcon(chance(0.15) ? 'file' : null, {size}), `display:flex;padding:3px;${chance(0.12) ? `border:1px solid ${context.theme.border};border-radius:4px` : ''}`);
  const createItem = () => chooseWeighted([[8, createIconButton], [1.5, createButton], [1.2, () => createField(integer(80, 200))], [1.5, () => createSpan(createAction())], [1, () => createSpan(createLabel()) + createIcon('chevron', {size: 12})],
    [1, () => `<span style="height:18px;border-left:1px solid ${context.theme.border}"></span>`], [0.6, () => `<span data-group class="x-row" style="gap:5px">${createToggle('checkbox')}${createCaption(createLabel())}</span>`], [0.5, () => SPACER]])();
  return createRow(repeat(integer(3, Math.max(4, Math.floor(width / 70))), createItem), 'overflow:hidden;padding:2px 4px');
}

function createProse() {
  const createInline = () => chooseWeighted([[7, createSentence], [1, () => `<span class="x-link">${choose([createUrl, createLabel, createIdentifier])()}</span>`], [0.7, () => `<b>${createPhrase(1, 4)}</b>`], [0.5, () => `<i>${createPhrase(2, 5)}</i>`],
    [1.2, () => `<span class="x-mono" style="font-size:.92em;padding:0 2px;border-radius:3px;background:${context.theme.mix(9)}">${createIdentifier()}</span>`], [1, createValue], [0.3, () => `“${createPhrase(1, 3)}” —`], [0.15, () => `<s>${createPhrase(1, 3)}</s>`]])();
  const marker = choose(['disc', 'circle', 'square', null]);
  const createList = () => `<div>${repeat(integer(2, 5), index => marker ? `<div style="display:list-item;list-style:${marker};margin-left:24px">${createInline()}</div>` : `<div style="margin-left:8px">${index + 1}. ${createInline()}</div>`)}</div>`;
  return createColumn((chance(0.6) ? createHeading() : '') + repeat(integer(1, 2), () => `<div>${repeat(integer(1, 5), createInline, ' ')}</div>`) + (chance(0.4) ? createList() : ''));
}

export function createCode(_, lineCount = integer(4, 18)) {
  const {theme, corpus} = context, source = choose(corpus.code), start = integer(0, Math.max(0, source.length - lineCount)), firstNumber = chance(0.7) ? choose([1, integer(1, 400)]) : 0, hasGuides = chance(0.4), activeIndex = integer(0, lineCount * 2);
  const colors = ['keyword', 'string', 'number', 'title', 'attr', 'built_in', 'name', 'variable'].map(name => `.hljs-${name}{color:hsl(${integer(0, 359)} 65% ${theme.isDark ? 70 : 36}%)}`).join('');
  const lines = source.slice(start, start + lineCount).map((line, index) => {
    let html = hasGuides ? line.replace(/^( {2})+/, indent => repeat(indent.length / 2, level => createSpan('  ', level % 2 ? '' : `box-shadow:inset 1px 0 ${theme.border}`))) : line;
    if (chance(0.04)) html = createSpan(html, `text-decoration:underline wavy ${choose(['#e33', '#ca0'])} 1px`);
    if (index === activeIndex) html = createSpan(html, 'border-right:2px solid');
    const background = index === activeIndex ? theme.mix(9) : chance(0.03) ? mixColors(choose(['#f00', '#0c0']), theme.background, 15) : 'none';
    return `<div style="display:flex;background:${background}">${firstNumber ? `<div class="x-muted" style="flex:none;width:3em;margin-right:1.5em;text-align:right">${firstNumber + index}</div>` : ''}<div data-code style="white-space:pre">${html || ' '}</div></div>`;
  });
  return `<div class="x-mono" style="overflow:hidden;padding:6px;background:${choose([theme.surface, 'none'])}"><style>${colors}.hljs-comment{color:${theme.muted};font-style:${choose(['italic', 'normal'])}}</style>${lines.join('')}</div>`;
}

export const formatCard = () => { const {theme} = context; return `padding:${integer(8, 16)}px;border-radius:${theme.radius}px;overflow:hidden;${choose([`border:1px solid ${theme.border}`, `background:${theme.surface}`, 'box-shadow:0 1px 4px #0005'])}`; };

function createCards(width) {
  const columnCount = Math.max(1, Math.min(5, Math.floor(width / integer(150, 240)))), style = formatCard();
  const createContent = choose([() => `<div class="x-muted">${createLabel()}</div><div style="font-size:1.7em;font-weight:700;white-space:nowrap">${createValue()}</div>`, () => createPicture(width / columnCount - 40, 70) + `<b>${chooseLocalized('products')}</b>${createDescription()}`,
    () => createRow(createIconTile() + `<b>${createLabel()}</b>`) + createDescription(), () => `<div style="text-align:center">${createIcon(choose(['file', null]), {size: 36})}<div>${createLabel()}</div></div>`]);
  return `<div style="display:grid;grid-template-columns:repeat(${columnCount},1fr);gap:10px">${repeat(columnCount * integer(1, 2), () => createColumn(createContent(), `gap:3px;${style}`))}</div>`;
}

function createAlert() {
  const [name, color] = choose([['error', '#e33'], ['warning', '#ea0'], ['success', '#2a4'], ['info', '#28e'], ['spinner', '#888']]), {theme} = context;
  return createRow(createIcon(name, {size: integer(14, 30)}) + createSpan(createSentence(), 'flex:1;white-space:normal') + (chance(0.4) ? createIcon('close') : ''),
    `padding:8px 12px;border-radius:${theme.radius}px;background:${mixColors(color, theme.background, choose([0, 14]))};${choose(['', `border:1px solid ${color}`, `border-left:4px solid ${color}`])}`);
}

function createFeed() {
  const size = integer(20, 40), createAvatar = choose([() => createPicture(size, size, 99), () => createIconTile(size), () => createSwatch(integer(7, 14)), () => createIcon(choose(['success', 'error', 'warning', 'spinner']))]);
  return createColumn(repeat(integer(2, 5), () => createRow(`${createAvatar()}<div style="flex:1;overflow:hidden"><b>${chooseLocalized('names')}</b>${createDescription()}</div>${chance(0.4) ? createBadge() : createSpan(createValue())}`)));
}

// Program output, whose aligned columns are no table.
export function createTerminal(_, commandCount = integer(1, 3)) {
  const prompt = choose(['$', '#', '>', '>>>', 'PS C:\\Users>', `${createSpan('user@host', 'color:#3b3;font-weight:700')}:~$`]);
  const createOutput = () => {
    const generators = Array.from({length: integer(2, 5)}, createValueGenerator), level = () => createSpan(choose(['[INFO]', 'ERROR', 'warning:', '[ok]', '*', '-']), `color:${createColor()}`);
    return repeat(integer(1, 8), choose([() => generators.map(create => create().slice(0, 20).replace(/&\w*$/, '').padEnd(22)).join(''), () => `${level()} ${createSentence()}`, () => `  at ${createIdentifier()} (${createFileName()}:${integer(1, 400)})`]), '\n');
  };
  const colors = choose(['', 'background:#0c0c0c;color:#ccc', 'background:#300a24;color:#fff', 'background:#1e1e2e;color:#cdd6f4']);
  return `<div class="x-mono" data-code style="white-space:pre;overflow:hidden;line-height:1.25;padding:4px;${colors}">${repeat(commandCount, () => `${prompt} ${createIdentifier()} ${createFileName()}\n${createOutput()}\n`)}${prompt} ${createSpan(' ', 'background:currentColor')}</div>`;
}

function createGroupBox(width) {
  const {theme} = context, content = choose([createOptionList, createForm, createProse])(width - 30);
  if (chance(0.5)) return `<div style="border:1px solid ${theme.border};padding:0 12px 10px;margin-top:.7em"><div style="width:fit-content;margin:-.75em 0 4px;padding:0 4px;background:${theme.background}">${createLabel()}</div>${content}</div>`;
  const header = choose([`background:${theme.accent};color:${theme.onAccent}`, `background:${theme.mix(9)};font-weight:700`, `border-bottom:1px solid ${theme.border}`]);
  return `<div style="border:1px solid ${theme.border};border-radius:${theme.radius}px;overflow:hidden">${createRow(createSpan(createLabel()) + SPACER + (chance(0.5) ? createIcon(choose(['chevron', 'close', 'more'])) : ''), `padding:${integer(3, 10)}px 12px;${header}`)}<div style="padding:10px">${content}</div></div>`;
}

const createProperties = () => createColumn(repeat(integer(2, 5), () => createRow(`<span class="x-muted" style="min-width:120px">${createLabel()}:</span>${chance(0.2) ? createSwatch() : ''}${createSpan(createValue())}`)), 'gap:2px');
const createBreadcrumbs = () => { const separator = choose([' / ', ' > ', ' › ', ' | ', ' · ', ' » ']); return `<div>${repeat(integer(2, 4), () => `<span class="x-link">${createLabel()}</span>`, separator)}</div>`; };
const createChips = () => createRow(repeat(integer(3, 7), choose([() => createBadge(), () => createSwatch(18), () => createBadge(integer(0, 12)), () => createSpan(choose('123456789+X'), 'padding:2px 8px')])), 'flex-wrap:wrap');

const BLOCKS = [[3, createForm, 'form'], [3, createOptionList, 'form'], [2, createSettingsList, 'form'], [1.5, createButtons, 'form'], [1.5, createTabs, 'form'], [4, createTable, 'data'], [0.3, createSpreadsheet, 'data'], [1, createChart, 'data'],
  [2.2, createProse, 'document'], [1.2, createCode, 'document'], [0.4, createTerminal, 'document'], [1.3, createGroupBox, 'form'], [0.8, createSearchBar, 'form'], [1, createTree], [0.6, createMenu], [1.2, createToolbar], [1, createCards], [1, createAlert], [0.8, createFeed], [0.6, createProperties], [0.5, createBreadcrumbs], [0.6, createChips], [1, createHeading]];

// `emphasis` names the group of blocks that is four times as likely.
export const createBlock = (width, emphasis) => chooseWeighted(BLOCKS.map(([weight, create, group]) => [group === emphasis ? 4 * weight : weight, create]))(width);
