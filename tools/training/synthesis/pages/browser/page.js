// Composes one random application screen in the document.
import {createBlock, createButtons, createCode, createColumn, createField, createMenu, createRow, createSettingsList, createSpan, createTabs, createTerminal, createToolbar, createTree, formatCard, SPACER} from './blocks.js';
import {createIcon, createWidgets, formatLabel} from './controls.js';
import {FRAMEWORKS, NATIVE_TOGGLES} from './frameworks.js';
import {createBackgroundPattern, createChart, createPicture} from './graphics.js';
import {chance, choose, chooseWeighted, context, integer, repeat, setSeed} from './random.js';
import {createSheet} from './sheet.js';
import {createSpreadsheet, createTable} from './tables.js';
import {createLabel, createPhrase, createValue} from './text.js';
import {createColor, createStylesheet, createTheme, loadFont} from './theme.js';

const FRAMEWORK_RATIO = 0.42;
const PAGES_PER_FRAMEWORK = 5; // Consecutive pages share a stylesheet, which is slow to parse.

async function loadFramework(seed, isSheet) {
  setSeed(1e9 + Math.floor(seed / PAGES_PER_FRAMEWORK));
  const name = !isSheet && chance(FRAMEWORK_RATIO) ? choose([...Object.keys(FRAMEWORKS), 'bootswatch', 'bootswatch', 'windows', 'native', 'native']) : null;
  const framework = FRAMEWORKS[name], stylesheet = framework && choose(framework.stylesheets), root = document.documentElement;
  for (const attribute of ['data-theme', 'data-bs-theme']) root.removeAttribute(attribute);
  if (framework?.darkAttribute) root.setAttribute(framework.darkAttribute, chance(0.35) ? 'dark' : 'light');
  const previous = document.querySelector('link'), href = stylesheet && `/packages/${stylesheet}`;
  if (previous?.getAttribute('href') !== href) {
    previous?.remove();
    // A stylesheet that imports a remote font fires `error`, and still applies.
    if (href) await new Promise(resolve => document.head.prepend(Object.assign(document.createElement('link'), {rel: 'stylesheet', href, onload: resolve, onerror: resolve})));
  }
  return {name, framework};
}

function readFrameworkColors(framework) {
  const canvas = new OffscreenCanvas(1, 1).getContext('2d');
  for (const color of ['#fff', ...[document.documentElement, document.body].map(element => getComputedStyle(element).backgroundColor)]) { canvas.fillStyle = color; canvas.fillRect(0, 0, 1, 1); }
  const [red, green, blue] = canvas.getImageData(0, 0, 1, 1).data;
  return {background: framework.backgrounds ? choose(framework.backgrounds) : `rgb(${red},${green},${blue})`, foreground: getComputedStyle(document.body).color, isDark: green < 128};
}

function createTitleBar() {
  const {theme} = context, title = createSpan(createPhrase(1, 4)), style = `padding:${integer(3, 8)}px 10px;background:${choose([theme.surface, theme.mix(14), 'none'])}`;
  if (chance(0.4)) {
    const colors = chance(0.75) ? ['#ff5f57', '#febc2e', '#28c840'] : Array(3).fill(theme.mix(25));
    return createRow(colors.map(color => `<span data-decoration style="width:12px;height:12px;border-radius:6px;background:${color};box-shadow:inset 0 0 1px #0006"></span>`).join('') + SPACER + title + SPACER, `gap:8px;${style}`);
  }
  const margin = integer(6, 16), buttons = [['other', 'M0 5.5h10'], ['other', choose(['M.5 .5h9v9h-9z', 'M.5 2.5h7v7h-7zM2.5 2V.5h7v7H8'])], ['close', 'M0 0l10 10M10 0L0 10']];
  return createRow(createIcon('file', {size: 16}) + title + SPACER + buttons.map(([name, path]) => `<svg data-icon="${name}" style="width:10px;height:10px;margin:0 ${margin}px"><path d="${path}" style="fill:none;stroke:currentColor"/></svg>`).join(''), style);
}

function createNavigationBar(width) {
  const {theme} = context, colors = choose([`background:${theme.accent};color:${theme.onAccent}`, 'background:#23272e;color:#eee', `border-bottom:1px solid ${theme.border}`, `background:${theme.surface}`]);
  return createRow(createIcon(choose(['menu', 'file'])) + repeat(integer(1, Math.ceil(width / 200)), () => createSpan(createLabel())) + SPACER
    + (chance(0.4) ? createSpan(createField(180), `display:flex;color:${theme.foreground};background:${theme.background};border-radius:${theme.radius}px`) : '') + repeat(integer(0, 3), () => createIcon()) + (chance(0.3) ? createPicture(26, 26, 99) : ''), `gap:${integer(12, 26)}px;padding:${integer(3, 12)}px 14px;${colors}`);
}

function createContent(width, emphasis, blockCount) {
  const cardStyle = chance(0.3) ? formatCard() : null;
  return repeat(blockCount, () => cardStyle ? `<div style="${cardStyle}">${createBlock(width - 34, emphasis)}</div>` : createBlock(width, emphasis));
}

function createMain(width, kind) {
  const {theme} = context, padding = integer(6, 24);
  const createPane = (html, extra = '') => createColumn(html, `flex:1;gap:${theme.gap + 8}px;padding:${padding}px;overflow:hidden ${choose(['hidden', 'auto'])};${extra}`);
  if (kind === 'editor') return createColumn(createTabs(width) + createCode(width, integer(14, 40)) + createTabs(width) + createCode(width, 14), 'flex:1;overflow:hidden');
  if (kind === 'terminal') return createColumn(createTerminal(width, 10), 'flex:1;overflow:hidden');
  if (kind === 'spreadsheet') return createColumn(createToolbar(width) + createRow(createField(80) + createField(width - 200)) + createSpreadsheet(width), 'flex:1;overflow:hidden');
  if (kind === 'table') return createPane(createBlock(width - 60) + createTable(width - 60) + createBlock(width - 60) + createTable(width - 60));
  if (kind === 'chart') return createPane(createChart(width - 60) + createContent(width - 60, 'data', 2));
  if (theme.isPhone) return createPane(createSettingsList() + createContent(width - 2 * padding, 'form', 4));
  const paneCount = integer(1, Math.max(1, Math.floor(width / 360)));
  return repeat(paneCount, () => createPane(createContent(width / paneCount - 2 * padding - 16, kind, 6), chance(0.07) ? createBackgroundPattern() : ''));
}

function createOverlay(width, height) {
  const {theme} = context, isDialog = chance(0.65), overlayWidth = Math.min(width - 30, isDialog ? integer(320, 620) : integer(180, 280));
  const style = `position:absolute;z-index:9999;overflow:hidden;left:${integer(10, width - overlayWidth - 10)}px;top:${integer(20, height * 0.4)}px;width:${overlayWidth}px;max-height:${height * 0.75}px;background:${theme.background};`
    + `border:1px solid ${theme.border};border-radius:${theme.radius}px;box-shadow:0 4px ${integer(6, 24)}px #0006`;
  if (!isDialog) return `<div style="${style}">${createMenu()}</div>`;
  const title = chance(0.5) ? createTitleBar() : createRow(`<b style="font-size:1.2em">${createLabel()}</b>${SPACER}${createIcon('close')}`, 'padding:12px 14px 0');
  return `${chance(0.4) ? `<div style="position:absolute;z-index:9998;inset:0;background:rgba(0,0,0,0.${integer(3, 6)})"></div>` : ''}<div ${formatLabel('dialog')} style="${style}">${title}`
    + `${createColumn(createContent(overlayWidth - 32, 'form', integer(1, 2)) + createButtons(), 'padding:14px;gap:12px')}</div>`;
}

export async function renderPage(seed, width, height, isSheet) {
  context.corpus ??= await (await fetch('/corpus.json')).json();
  const root = document.getElementById('root'), stylesheet = document.getElementById('theme');
  root.innerHTML = stylesheet.textContent = '';
  const {name, framework} = await loadFramework(seed, isSheet), {locales} = context.corpus;
  setSeed(seed);
  const theme = context.theme = {...createTheme(framework ? readFrameworkColors(framework) : null, width < 500), font: await loadFont(chance(0.03)), monospaceFont: await loadFont(true)};
  context.locale = chooseWeighted([[7, locales.en], [1.2, locales.zh_CN], [1.8, choose(Object.values(locales))]]);
  context.widgets = {...createWidgets(theme), ...framework ? {hasMixedState: false, ...framework.widgets} : chance(0.25) ? {hasMixedState: false, ...NATIVE_TOGGLES} : {}};
  if (isSheet) {
    stylesheet.textContent = createStylesheet(theme);
    root.innerHTML = createSheet(width, height);
    return 'synthetic sheet';
  }
  const kind = theme.isPhone ? 'form' : chooseWeighted([[4, 'form'], [2, 'data'], [1.5, 'document'], [2, 'mixed'], [2, 'table'], [1, 'editor'], [0.8, 'spreadsheet'], [0.4, 'chart'], [0.5, 'terminal']]);
  const sidebarWidth = width > 700 && chance(kind === 'editor' ? 0.9 : 0.45) ? integer(160, 260) : 0;
  const sidebar = sidebarWidth ? createColumn(repeat(2, () => (kind === 'editor' || chance(0.3) ? createTree : createMenu)(sidebarWidth, integer(5, 16))), `flex:none;width:${sidebarWidth}px;overflow:hidden;padding:4px;${choose([`background:${theme.surface}`, `border-right:1px solid ${theme.border}`])}`) : '';
  const statusBar = createRow(repeat(integer(2, 6), () => (chance(0.5) ? createIcon() : '') + createSpan(createValue(), 'margin-right:10px')), `font-size:.92em;padding:2px 8px;${choose([`background:${createColor()};color:#fff`, `background:${theme.surface}`])}`);
  stylesheet.textContent = createStylesheet(theme) + `#root{color-scheme:${theme.isDark && chance(0.85) ? 'dark' : 'light'};accent-color:${chance(0.3) ? theme.accent : 'auto'}}#root>*{flex-shrink:0}`;
  root.innerHTML = (chance(0.3) ? createTitleBar() : '') + (chance(0.5) ? createNavigationBar(width) : '') + (chance(0.25) ? createToolbar(width) : '')
    + `<div style="display:flex;flex:1;min-height:0">${sidebar}${createMain(width - sidebarWidth, kind)}</div>` + (chance(0.25) ? statusBar : '') + (chance(0.22) ? createOverlay(width, height) : '');
  return `synthetic ${kind}, ${name ?? 'random CSS'}`;
}
