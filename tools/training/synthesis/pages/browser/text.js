// Random interface text. Every function returns escaped HTML.
import {chance, choose, chooseWeighted, context, integer, repeat, uniform} from './random.js';

const NOUNS = ('Account Settings Profile Network Display Privacy Security Updates Backup Storage Users Groups Roles Billing Reports Dashboard Projects Files '
  + 'Logs Events Tasks Jobs Queue Server Proxy Cache Token Password Email Name Title Status Type Size Date Owner Version Region Language Theme Notifications '
  + 'Bluetooth Wi-Fi Sound Battery History Extensions Plugins Terminal Output Problems Console Sources Overview Details General Advanced Permissions Orders '
  + 'Amount Total Price Qty ID URL API CPU RAM IP DNS SSL Port Host Path Branch Commit Issues Labels Priority Description Value Key Unit Result Range Count').split(' ');
const VERBS = ('Save Cancel OK Apply Close Delete Edit Add Remove Open Create Update Submit Reset Search Export Import Upload Download Refresh Retry Next Back '
  + 'Continue Install Enable Disable Allow Show Hide Use Run Stop Copy Share Send Browse... Yes No Go Done Help View Filter Sync Connect Confirm Skip').split(' ');
const EXTENSIONS = 'py js ts tsx json md yml toml txt csv png rs go c h cpp java html css log sh lock xml'.split(' ');
const UNITS = ['%', ' ms', ' s', ' MB', ' GB', ' KiB', 'px', ' kg', ' m²', ' m³', ' °C', '°', ' µs', ' mg/dL', 'k', 'M', 'x', '×', ' €', ' mmol/L'];
const escapeHtml = text => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('"', '&quot;');
const capitalize = text => text[0].toUpperCase() + text.slice(1);
const padNumber = (min, max) => String(integer(min, max)).padStart(2, '0');
const getEnglish = () => context.corpus.locales.en;
const isLocalized = () => context.locale !== getEnglish() && chance(0.75);
const createHex = length => repeat(length, () => choose('0123456789abcdef'));
export const createWord = () => chance(0.5) ? choose(NOUNS).toLowerCase() : choose(getEnglish().words);
export const chooseLocalized = field => escapeHtml(choose(context.locale[field]));

export function createPhrase(minWords, maxWords) {
  const count = integer(minWords, maxWords);
  if (isLocalized()) {
    const separator = context.locale === context.corpus.locales.zh_CN ? '' : ' ';
    return repeat(Math.ceil(count / 1.5), () => chooseLocalized(choose(['labels', 'labels', 'words', 'cities'])), separator);
  }
  const words = choose(context.corpus.sentences).split(' '), start = chance(0.5) ? 0 : integer(0, Math.max(0, words.length - count));
  return escapeHtml(capitalize(words.slice(start, start + count).join(' ').trim() || 'None'));
}
export const createLabel = () => isLocalized() ? createPhrase(1, 2)
  : chooseWeighted([[5, () => choose(NOUNS)], [2, () => `${choose(NOUNS)} ${createWord()}`], [2, () => createPhrase(1, 3)], [1, () => capitalize(createWord())]])();
export const createAction = () => isLocalized() ? createPhrase(1, 1) : choose(VERBS) + (chance(0.3) ? ` ${createWord()}` : '');
export const createOption = () => chooseWeighted([[3, createLabel], [3, () => `${createAction()} ${createWord()}`], [3, () => createPhrase(3, 7)], [1, createIdentifier]])();
export const createSentence = () => isLocalized() ? createPhrase(6, 14) + '.' : escapeHtml(choose(context.corpus.sentences));
export function createIdentifier() {
  const words = Array.from({length: integer(2, 3)}, () => createWord().replace(/\W/g, ''));
  return choose([words.join('_'), words.join('_'), words.join('_').toUpperCase(), `__${words[0]}__`, `_${words[0]}`, words.join('-'), words.join('.'),
    words[0] + capitalize(words[1] || 'x'), `${words.join('_')}()`, `${words[0]}_${integer(0, 99)}`, `--${words[0]}`]);
}
export const createFileName = () => `${choose([createWord, createIdentifier])().replace(/[()]/g, '')}.${choose(EXTENSIONS)}`;
export const createUrl = () => `${choose(['https://', 'http://', 'www.', ''])}${createWord()}.${choose(['com', 'org', 'io', 'dev'])}/${createWord()}${choose(['', '/', `?id=${integer(1, 999)}`, `#${createWord()}`, `/v${integer(1, 3)}/{id}`])}`;

// Each entry returns a generator for one column, so that the values of a column share a format.
const VALUE_FORMATS = [
  [4, () => { const max = 10 ** integer(1, 5); return () => String(integer(0, max)); }],
  [6, () => {
    const max = 10 ** integer(0, 5), digits = integer(1, 4), sign = choose([[''], [''], ['', '-'], ['+', '-'], ['+', '−']]);
    const prefix = choose(['', '', '', '', '$', '€', '£', '¥']), suffix = prefix || chance(0.6) ? '' : choose(UNITS);
    const format = new Intl.NumberFormat(chance(0.9) ? 'en' : 'de', {minimumFractionDigits: digits, maximumFractionDigits: digits, useGrouping: chance(0.4)});
    return () => choose(sign) + prefix + format.format(uniform(0, max)) + suffix;
  }],
  [2, () => { const symbols = choose([['X', ''], ['x', ''], ['+', '-'], ['+', '++', '-', '±'], ['Y', 'N'], ['0', '1'], ['-', '1', '7', '0'], ['*', ''], ['A', 'B', 'C', 'I', 'O'], ['—', '3', '#', '%', '?']]); return () => choose(symbols); }],
  [2, () => { const format = integer(0, 4); return () => [`20${padNumber(10, 30)}-${padNumber(1, 12)}-${padNumber(1, 28)}`, `${integer(1, 12)}/${integer(1, 28)}/20${padNumber(10, 30)}`, `${padNumber(0, 23)}:${padNumber(0, 59)}:${padNumber(0, 59)}`,
    `${choose(['Jan', 'Feb', 'Mar.', 'July', 'Oct', 'Dec'])} ${integer(1, 28)}, 20${padNumber(10, 30)}, ${integer(1, 12)}:${padNumber(0, 59)} ${choose(['PM', 'a.m.'])}`, `${integer(2, 59)} ${choose(['min', 'hours', 'days'])} ago`][format]; }],
  [4, () => { const field = choose(['names', 'names', 'cities', 'companies', 'products', 'addresses']); return () => chooseLocalized(field); }],
  [3, () => createIdentifier], [3, () => createLabel], [1, () => createFileName], [0.6, () => createUrl],
  [1, () => choose([() => `${createWord()}${choose(['.', '_', ''])}${createWord()}@${createWord()}.com`, () => repeat(4, () => integer(0, 255), '.'), () => createHex(7), () => `0x${createHex(8).toUpperCase()}`])],
  [1.5, () => choose([() => `${choose(['v', '', '^', '~', '>='])}${repeat(3, () => integer(0, 20), '.')}`, () => `#${integer(1, 9999)}`, () => `/${createWord()}/${createFileName()}`, () => `C:\\${choose(NOUNS)}\\${createFileName()}`,
    () => `${integer(1, 9)}.${integer(0, 9)}×10${choose(['', '⁻'])}${choose('²³⁴⁵⁶⁷⁸⁹')}`, () => `10${choose('¹²³⁴⁵⁶⁷⁸⁹')}/L`, () => `${choose(['&lt;', '>', '≤', '≥', '~'])}${integer(1, 200)}`,
    () => `${uniform(0, 9).toFixed(1)}${choose(['-', '–', ' - '])}${uniform(9, 99).toFixed(1)}`, () => `(${integer(0, 99)})`, () => `${integer(0, 50)}/${integer(50, 99)}`, () => uniform(0, 1e-3).toExponential(2)])],
  [1, () => () => choose(['true', 'false', 'null', 'None', 'N/A', 'Yes', 'No', 'NaN', 'On', 'Off', 'GET', 'POST', 'Active', 'Failed', 'OK'])],
];
export const createValueGenerator = () => chooseWeighted(VALUE_FORMATS)();
export const createValue = () => createValueGenerator()();
