// Random palettes, fonts and densities, and the stylesheet of the framework-free widgets.
import {chance, choose, chooseWeighted, context, integer, uniform} from './random.js';

const MONOSPACE = /mono|code|courier|cousine|inconsolata|iosevka$|iosevka-curly|anonymous|lekton|lilex|monaspace|coding/;
const COMMON_FONT = /^(arimo|inter|roboto|open-sans|noto-sans|dejavu-sans|lato|carlito|cantarell|hind|public-sans|nunito|pretendard|tinos|cousine|cascadia-mono|jetbrains-mono|dejavu-mono|source-code-pro|roboto-mono|inconsolata)$/;
const LATIN_RANGE = 'U+0000-00FF,U+0131,U+0152-0153,U+2000-206F,U+20AC,U+2122,U+2212';
const loadedFonts = new Map();
export const mixColors = (first, second, percent) => `color-mix(in srgb,${first} ${percent}%,${second})`;
export const createColor = () => `hsl(${integer(0, 359)} ${integer(45, 95)}% ${integer(35, 60)}%)`;

export async function loadFont(isMonospace) {
  const isCommon = chance(0.55);
  const {family, faces} = choose(context.corpus.fonts.filter(font => MONOSPACE.test(font.family) === isMonospace && (!isCommon || COMMON_FONT.test(font.family))));
  // Chromium rejects a few font files; their text uses the fallback font.
  if (!loadedFonts.has(family)) loadedFonts.set(family, Promise.allSettled(faces.map(async face => {
    const [weight, style] = face.split('-').slice(-2), unicodeRange = face.includes('-ext-') ? 'U+0100-0130,U+0132-0151,U+0154-024F' : LATIN_RANGE;
    document.fonts.add(await new FontFace(`f-${family}`, `url(/fonts/@fontsource/${family}/files/${family}-${face}.woff2)`, {weight, style, unicodeRange}).load());
  })));
  await loadedFonts.get(family);
  return `"f-${family}","${isMonospace ? 'DejaVu Sans Mono' : 'Liberation Sans'}","Noto Sans CJK SC"`;
}

// `colors` is the framework's {background, foreground, isDark}, or null for a random palette.
export function createTheme(colors, isPhone) {
  const isDark = colors?.isDark ?? chance(0.33), hue = integer(0, 359);
  const background = colors?.background ?? (isDark ? `hsl(${hue} ${choose([0, 0, 10, 25])}% ${integer(2, 22)}%)` : chance(0.55) ? '#fff' : `hsl(${hue} ${choose([0, 0, 15, 40])}% ${integer(90, 99)}%)`);
  const foreground = colors?.foreground ?? `hsl(${hue} ${integer(0, 12)}% ${isDark ? integer(72, 100) : choose([0, 0, 10, 15, 22, 32])}%)`;
  const accent = chance(0.6) ? `hsl(${integer(200, 225)} ${integer(65, 100)}% ${isDark ? integer(48, 68) : integer(36, 56)}%)` : chance(0.15) ? foreground : createColor();
  const fontSize = isPhone ? integer(14, 17) : chooseWeighted([[1, 11], [3, 12], [4, 13], [4, 14], [1.5, 15], [2, 16]]);
  const mix = percent => mixColors(foreground, background, percent);
  return {
    isDark, background, foreground, accent, fontSize, mix, isPhone,
    onAccent: accent === foreground || (isDark && chance(0.3)) ? background : '#fff',
    surface: mix(integer(3, 9)), border: mix(integer(10, 30)), muted: mix(integer(52, 75)), strongBorder: mix(integer(25, 75)),
    field: chance(0.5) ? background : isDark ? mix(integer(5, 16)) : '#fff',
    radius: choose([0, 0, 2, 3, 4, 4, 6, 8, 12]), gap: choose([2, 4, 6, 8, 8, 12, 16]), controlHeight: Math.round(fontSize * uniform(1.55, 2.8)),
    iconSet: choose(context.corpus.iconSets),
  };
}

function createButtonCss(theme) {
  const {mix, accent, background, isDark} = theme, gradient = `linear-gradient(${isDark ? mix(24) : '#fff'},${mix(integer(6, 18))})`;
  const secondary = choose([`background:${mix(integer(7, 20))};border:0`, `background:${theme.field};border:1px solid ${theme.border}`, `background:${mix(12)};border:1px solid ${mix(35)}`,
    `background:${gradient};border:1px solid ${mix(integer(25, 50))}`, `background:${isDark ? mix(30) : '#fff'};border:0;box-shadow:0 0 0 .5px #0003,0 1px 2px #0004`,
    `background:none;border:1px solid ${accent};color:${accent}`, `background:none;border:1px solid ${theme.border};color:${accent}`, `background:${mixColors(accent, background, 15)};border:0;color:${accent}`,
    `background:${theme.field};border:1px solid ${mix(18)};border-bottom-color:${mix(35)}`]);
  return `.x-button{all:unset;box-sizing:border-box;display:inline-flex;align-items:center;justify-content:center;gap:6px;white-space:nowrap;flex:none;height:${theme.controlHeight}px;padding:0 ${integer(6, 22)}px;
    min-width:${choose([0, 0, 75])}px;border-radius:${chance(0.12) ? 99 : theme.radius}px;font-weight:${choose([400, 400, 700])};text-transform:${chance(0.1) ? 'uppercase' : 'none'};${secondary}}
    .x-primary{${chance(0.85) ? `background:var(--color,${accent});color:${theme.onAccent};border-color:transparent` : `border:${integer(1, 2)}px solid ${accent}`}}
    .x-button:disabled{${choose(['opacity:.42', `color:${mix(38)};background:${mix(8)};border-color:${mix(14)}`])}}`;
}

export function createWidgetCss(theme) {
  const {mix, accent} = theme;
  const field = chooseWeighted([[6, `border:1px solid ${chance(0.6) ? theme.border : theme.strongBorder};background:${theme.field}`], [1.2, `background:${mix(integer(6, 14))}`],
    [0.7, `border-bottom:1px solid ${theme.strongBorder};border-radius:0`], [1, `border:1px solid ${mix(15)};border-bottom-color:${mix(55)};background:${theme.field}`], [0.5, `border:2px solid ${theme.strongBorder}`],
    [0.6, `border:1px solid ${theme.border};box-shadow:inset 0 1px 2px #0003;background:${theme.field}`]]);
  return `.x-muted{color:${theme.muted}}.x-link{color:${accent};text-decoration:${choose(['underline', 'none'])};text-decoration-skip-ink:${choose(['auto', 'none'])}}
    .x-field{box-sizing:border-box;display:inline-flex;align-items:center;gap:6px;overflow:hidden;white-space:nowrap;height:${theme.controlHeight}px;padding:0 ${integer(3, 12)}px;border-radius:${chance(0.12) ? theme.controlHeight / 2 : theme.radius}px;${field}}
    ${createButtonCss(theme)}`;
}

export function createStylesheet(theme) {
  const {mix} = theme;
  return `html,body{margin:0!important;padding:0!important;max-width:none!important;overflow:hidden!important;display:block!important}
    *{transition:none!important;animation:none!important;caret-color:transparent!important;font-variant-ligatures:none!important}
    #root{position:fixed;inset:0;display:flex;flex-direction:column;background:${theme.background};color:${theme.foreground};font-size:${theme.fontSize}px;line-height:${uniform(1.2, 1.6).toFixed(2)};text-align:left}
    #root,#root *{font-family:${theme.font}!important}#root .x-mono,#root .x-mono *{font-family:${theme.monospaceFont}!important}
    .x-row{display:flex;align-items:center;gap:${Math.max(6, theme.gap)}px;white-space:nowrap}.x-column{display:flex;flex-direction:column;gap:${theme.gap}px;min-width:0}.x-column>*,.x-row>*{flex-shrink:0}
    .x-icon{display:inline-flex;flex:none;vertical-align:middle;fill:currentColor}.x-icon svg{width:100%;height:100%;display:block}
    ${createWidgetCss(theme)}
    ${chance(0.6) ? `::-webkit-scrollbar{width:${integer(6, 15)}px;height:10px;background:${choose([theme.surface, 'transparent'])}}::-webkit-scrollbar-thumb{background:${mix(integer(20, 45))};border-radius:${choose([0, 8])}px}` : ''}`;
}
