// Seeded random numbers (mulberry32) and the state that the generators of one page share.
let state = 0;
export const context = {corpus: null, theme: null, widgets: null, locale: null};
export function setSeed(seed) { state = Math.imul(seed + 1, 2654435761); }
export function random() {
  state = state + 0x6d2b79f5 | 0;
  let value = Math.imul(state ^ state >>> 15, 1 | state);
  value = value + Math.imul(value ^ value >>> 7, 61 | value) ^ value;
  return ((value ^ value >>> 14) >>> 0) / 2 ** 32;
}
export const uniform = (min, max) => min + random() * (max - min);
export const integer = (min, max) => Math.floor(uniform(min, max + 1));
export const chance = probability => random() < probability;
export const choose = items => items[Math.floor(random() * items.length)];
export const repeat = (count, create, separator = '') => Array.from({length: count}, (_, index) => create(index)).join(separator);
// `entries` holds [weight, value] pairs.
export function chooseWeighted(entries) {
  let remainder = random() * entries.reduce((sum, [weight]) => sum + weight, 0);
  return entries.find(([weight]) => (remainder -= weight) < 0)[1];
}
