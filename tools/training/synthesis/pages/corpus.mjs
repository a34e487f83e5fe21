// Collects text, highlighted code, icons and font files from installed npm packages into one JSON file.
// Usage: node corpus.mjs PACKAGES_DIRECTORY FONTS_DIRECTORY OUTPUT_PATH (both directories are node_modules).
import fs from 'node:fs';
import path from 'node:path';
import {createRequire} from 'node:module';
import {pathToFileURL} from 'node:url';

const [packages, fonts, outputPath] = process.argv.slice(2);
const require = createRequire(path.join(packages, 'index.js'));
const findFiles = (root, pattern) => fs.globSync(pattern, {cwd: root}).sort().map(name => path.join(root, name));
const readText = file => fs.readFileSync(file, 'utf8');
const sampleEvenly = (items, count) => items.filter((_, index) => index % Math.ceil(items.length / count) === 0);
const flattenStrings = value => typeof value === 'string' ? [value] : Object.values(value ?? {}).flatMap(flattenStrings);

// Icon classes that the element classifier names; the first match wins.
const ICON_CLASSES = Object.entries({
  error: /^(error|x-circle|circle-x|circle-xmark|close-circle|cancel|x-octagon|octagon-x|alert-circle|circle-alert|exclamation-circle|circle-exclamation)$/,
  warning: /^(warning|alert|alert-triangle|triangle-alert|exclamation-triangle|triangle-exclamation|warning-amber)$/,
  success: /^(pass|check-circle|circle-check|circle-check-big|check2-circle|task-alt)$/,
  info: /^(info|info-circle|circle-info)$/,
  help: /^(help|question|question-circle|circle-question|circle-help|help-circle|circle-question-mark)$/,
  close: /^(x|close|x-lg|xmark|chrome-close|clear)$/,
  search: /^(search|magnifying-glass)$/,
  menu: /^(menu|menu-2|bars|three-bars)$/,
  more: /^(ellipsis|ellipsis-vertical|more|more-vert|more-horiz|dots|dots-vertical|three-dots|three-dots-vertical|kebab-horizontal|kebab-vertical)$/,
  spinner: /^(loader|loader-2|loader-circle|loading|spinner|circle-notch|loading-3-quarters)$/,
  settings: /^(settings|setting|gear|settings-gear|cog)$/,
  add: /^(plus|add|plus-lg)$/,
  check: /^(check|check2|check-lg|done)$/,
  delete: /^(trash|trash-2|trash3|delete|trash-can)$/,
  edit: /^(pencil|edit|pen)$/,
  refresh: /^(refresh|refresh-cw|reload|sync|arrow-clockwise|rotate-cw|rotate-right|arrows-rotate)$/,
  lock: /^(lock)$/,
  chevron: /^(chevron|caret|angle|triangle)-(down|right|left|up)$|^(down|right|left|up|expand-more)$/,
});
// Icons that depict a character or a control have no consistent label.
const AMBIGUOUS_ICON = /letter|number|type|case|text|format|^.$|^.-|alpha|sign|currency|dollar|euro|hash|percent|minus|dash|toggle|check|radio|^(circle|square|stop|record|dot|border|crop|rectangle|app$|primitive|lens|panorama|brightness-1|adjust|trip|disc)|^\d|^(abc|at|asterisk|bold|italic|heading|slash|equal|quote|brace|bracket|code|regex|whole|sigma|pi|omega|font|underline|remove|line|exclamation|question)/;
const ICON_SETS = [
  [fonts, 'lucide-static/icons/*.svg'], [fonts, '@tabler/icons/icons/outline/*.svg'], [fonts, '@tabler/icons/icons/filled/*.svg'],
  [fonts, 'bootstrap-icons/icons/*.svg'], [fonts, '@vscode/codicons/src/icons/*.svg'],
  [packages, '@primer/octicons/build/svg/*-16.svg'], [packages, '@fortawesome/fontawesome-free/svgs/solid/*.svg'],
  [packages, '@material-design-icons/svg/filled/*.svg'], [packages, '@material-design-icons/svg/outlined/*.svg'],
  [packages, '@ant-design/icons-svg/inline-svg/outlined/*.svg'], [packages, '@ant-design/icons-svg/inline-svg/filled/*.svg'],
];

function readSvg(file) {
  return readText(file).replace(/<!--.*?-->|<\?xml.*?\?>/gs, '').replace(/\s+/g, ' ').trim()
    .replace(/<svg[^>]*>/, tag => tag.replace(/ (width|height|class)="[^"]*"/g, ''));
}

function collectIconSet([root, pattern]) {
  const named = {}, others = [];
  for (const file of findFiles(root, pattern)) {
    const name = path.basename(file, '.svg').replaceAll('_', '-').replace(/-(16|fill|filled|outline)(?=$|-16)/g, '');
    const iconClass = ICON_CLASSES.find(([, regex]) => regex.test(name))?.[0];
    if (iconClass) (named[iconClass] ??= []).push(readSvg(file));
    else if (!AMBIGUOUS_ICON.test(name)) others.push(file);
  }
  return {named, others: sampleEvenly(others, 400).map(readSvg)};
}

function collectCode() {
  const highlighter = require('highlight.js/lib/common');
  const sources = [['scss', 'bootstrap/scss/**/*.scss'], ['javascript', 'bootstrap/js/src/**/*.js'], ['javascript', 'uikit/src/js/**/*.js'],
    ['typescript', '@blueprintjs/core/src/**/*.tsx'], ['json', '*/package.json'], ['less', 'uikit/src/less/components/*.less'],
    ['xml', 'govuk-frontend/dist/govuk/components/*/template-*.html'], ['markdown', '*/README.md']]
    .flatMap(([language, pattern]) => sampleEvenly(findFiles(packages, pattern), 35).map(file => [language, file]));
  for (const file of sampleEvenly(findFiles(process.env.PYTHON_SOURCES, '{PIL,rich,httpx,starlette}/*.py'), 110)) sources.push(['python', file]);
  return sources.map(([language, file]) => {
    const lines = readText(file).replaceAll('\t', '  ').replace(/[^\n -~]/g, '').split('\n');
    const start = Math.max(0, Math.floor(lines.length / 2) - 40);
    return lines.slice(start, start + 80).map(line => highlighter.highlight(line.slice(0, 110), {language}).value);
  }).filter(lines => lines.length > 20);
}

function collectSentences() {
  const files = [...findFiles(packages, '{*,@*/*}/{README,CHANGELOG,CHANGES}.md'), ...findFiles(packages, '@blueprintjs/core/src/**/*.{md,mdx}')];
  const text = files.map(file => readText(file).slice(0, 30000)).join('\n\n')
    .replace(/```.*?```|<[^>]*>/gs, '').replace(/!?\[([^\]]*)\]\([^)]*\)/g, '$1').replace(/[`*]/g, '').replace(/(?<=\w)\n(?=\w)/g, ' ');
  return sampleEvenly([...new Set(text.match(/\b[A-Z][a-z]+ [ -~]{20,160}?[.?!:](?=\s)/g))], 6000);
}

async function collectLocales() {
  const {allFakers} = await import(pathToFileURL(path.join(packages, '@faker-js/faker/dist/index.js')));
  const locales = {en: 'en', de: 'de', fr: 'fr', es: 'es', pt_BR: 'pt-br', pl: 'pl', cs_CZ: 'cs', tr: 'tr', sv: 'sv', hu: 'hu', ro: 'ro', zh_CN: 'zh-cn'};
  return Object.fromEntries(Object.entries(locales).map(([locale, uiLocale]) => {
    const faker = allFakers[locale];
    faker.seed(1);
    const generate = create => Array.from({length: locale === 'en' ? 2000 : 300}, create);
    const labels = flattenStrings(require(`element-plus/lib/locale/lang/${uiLocale}.js`)).filter(text => text.length > 1 && text.length < 40 && !/[{}]/.test(text));
    return [locale, {
      labels, names: generate(() => faker.person.fullName()), cities: generate(() => faker.location.city()),
      addresses: generate(() => faker.location.streetAddress()), companies: generate(() => faker.company.name()),
      products: generate(() => faker.commerce.productName()), words: generate(() => faker.word.sample()),
    }];
  }));
}

function collectFonts() {
  return fs.readdirSync(path.join(fonts, '@fontsource')).filter(family => family !== 'material-icons').map(family => ({
    family,
    faces: fs.readdirSync(path.join(fonts, '@fontsource', family, 'files'))
      .map(name => name.match(`^${family}-(latin(?:-ext)?-(?:400-italic|[47]00-normal))\\.woff2$`)?.[1]).filter(Boolean),
  })).filter(font => font.faces.includes('latin-400-normal'));
}

fs.writeFileSync(outputPath, JSON.stringify({
  iconSets: ICON_SETS.map(collectIconSet).filter(set => set.others.length),
  fileIcons: sampleEvenly(findFiles(packages, 'material-icon-theme/icons/*.svg'), 700).map(readSvg).filter(svg => svg.length < 3000),
  code: collectCode(), sentences: collectSentences(), locales: await collectLocales(), fonts: collectFonts(),
}));
