// Widget markup of real CSS frameworks. A widget that a framework lacks comes from controls.js.
import {formatLabel} from './controls.js';
import {choose} from './random.js';

const formatFlags = state => `${state.checked ? 'checked' : ''} ${state.disabled ? 'disabled' : ''}`;
const formatClasses = (state, checkedClass, disabledClass) => `${state.checked ? checkedClass : ''} ${state.disabled ? disabledClass : ''}`;
const createInput = (role, state, attributes = '') => `<input type="${role === 'radio' ? 'radio' : 'checkbox'}" ${formatFlags(state)} ${attributes}>`;
const defineToggles = (roles, create) => Object.fromEntries(roles.map(role => [role, state => create(role, state, formatLabel(role, state))]));
const ALL_TOGGLES = ['checkbox', 'radio', 'switch'], CHECKABLES = ['checkbox', 'radio'];
const defineInputToggles = (roles, getClass) => defineToggles(roles, (role, state, label) =>
  createInput(role, state, `class="${getClass(role)}" ${role === 'switch' ? 'role="switch"' : ''} ${label} style="margin:0;flex:none;float:none"`));
export const NATIVE_TOGGLES = defineInputToggles(CHECKABLES, () => '');

const defineButton = (base, primaries, secondaries = ['']) => ({
  button: (html, state) => `<button class="${base} ${choose(state.primary ? primaries : secondaries)}" ${formatFlags(state)} ${formatLabel('button', state)} style="margin:0;width:auto;flex:none;white-space:nowrap">${html}</button>`,
});
const defineFields = (inputClass, selectClass) => ({
  textbox: (text, state, width) => state.rows
    ? `<textarea class="${inputClass}" ${formatFlags(state)} ${formatLabel('textbox', state)} style="margin:0;width:${width}px;height:${state.rows * 26}px">${text}</textarea>`
    : `<input type="text" class="${inputClass}" ${state.placeholder ? 'placeholder' : 'value'}="${text}" ${formatFlags(state)} ${formatLabel('textbox', state)} style="margin:0;width:${width}px">`,
  ...selectClass === null ? {} : {combobox: (text, state, width) =>
    `<select class="${selectClass}" ${formatFlags(state)} ${formatLabel('combobox', state)} style="margin:0;width:auto;min-width:${width}px"><option>${text}</option></select>`},
});

const BOOTSTRAP = {
  ...defineButton('btn', ['btn-primary', 'btn-success', 'btn-danger', 'btn-primary btn-sm', 'btn-warning'], ['btn-secondary', 'btn-outline-primary', 'btn-outline-secondary btn-sm']),
  ...defineFields('form-control', 'form-select'),
  ...defineToggles(ALL_TOGGLES, (role, state, label) => `<span class="${role === 'switch' ? 'form-switch' : ''}" style="padding:0;display:inline-flex">${createInput(role, state, `class="form-check-input" style="margin:0" ${label}`)}</span>`),
  tableClass: ['table', 'table table-striped', 'table table-bordered table-sm', 'table table-sm', 'table table-borderless table-sm'],
};
const WINDOWS = {
  ...defineButton('', ['']), ...defineFields('', ''),
  ...defineToggles(CHECKABLES, (role, state, label) => `<span style="display:inline-flex;height:14px;margin-right:-6px">${createInput(role, state)}<label data-pseudo="::before" ${label}>&#8203;</label></span>`),
};
const BOOTSWATCH_THEMES = 'brite cerulean cosmo cyborg darkly flatly journal litera lumen lux materia minty pulse sandstone simplex slate solar spacelab superhero united yeti zephyr'.split(' ');

// `stylesheets` are alternatives; `darkAttribute` switches the document to the dark theme.
export const FRAMEWORKS = {
  bootstrap: {stylesheets: ['bootstrap/dist/css/bootstrap.min.css'], darkAttribute: 'data-bs-theme', widgets: BOOTSTRAP},
  bootswatch: {stylesheets: BOOTSWATCH_THEMES.map(name => `bootswatch/dist/${name}/bootstrap.min.css`), widgets: BOOTSTRAP},
  bulma: {stylesheets: ['bulma/css/bulma.min.css'], darkAttribute: 'data-theme', widgets: {
    ...NATIVE_TOGGLES, ...defineButton('button', ['is-primary', 'is-link', 'is-danger is-small'], ['', 'is-small', 'is-rounded']), ...defineFields('input', null), tableClass: ['table', 'table is-striped is-narrow', 'table is-bordered']}},
  pico: {stylesheets: ['pico', 'pico.jade', 'pico.violet'].map(name => `@picocss/pico/css/${name}.min.css`), darkAttribute: 'data-theme', widgets: {
    ...defineInputToggles(ALL_TOGGLES, () => ''), ...defineButton('', [''], ['secondary', 'outline']), ...defineFields('', ''), tableClass: ['', 'striped']}},
  uikit: {stylesheets: ['uikit/dist/css/uikit.min.css'], widgets: {
    ...defineInputToggles(CHECKABLES, role => `uk-${role}`), ...defineButton('uk-button', ['uk-button-primary', 'uk-button-danger uk-button-small'], ['uk-button-default']),
    ...defineFields('uk-input', 'uk-select'), tableClass: ['uk-table uk-table-divider uk-table-small', 'uk-table uk-table-striped uk-table-small']}},
  daisyui: {stylesheets: ['daisyui/daisyui.css'], darkAttribute: 'data-theme', widgets: {
    ...defineInputToggles(ALL_TOGGLES, role => { const name = role === 'switch' ? 'toggle' : role; return `${name} ${name}-sm ${name}-${choose(['primary', 'sm'])}`; }),
    ...defineButton('btn', ['btn-primary', 'btn-accent btn-sm'], ['', 'btn-outline btn-sm']), ...defineFields('input', 'select'), tableClass: ['table', 'table table-zebra table-xs']}},
  spectre: {stylesheets: ['spectre.css/dist/spectre.min.css'], widgets: {
    ...defineToggles(ALL_TOGGLES, (role, state, label) => `<label class="form-${role}" style="margin:0 -6px 0 0;display:inline-block">${createInput(role, state)}<i class="form-icon" ${label}></i></label>`),
    ...defineButton('btn', ['btn-primary', 'btn-success'], ['', 'btn-sm']), ...defineFields('form-input', 'form-select'), tableClass: ['table', 'table table-striped']}},
  blueprint: {stylesheets: ['@blueprintjs/core/lib/css/blueprint.css'], widgets: {
    ...defineToggles(ALL_TOGGLES, (role, state, label) => `<label class="bp6-control bp6-${role} bp6-inline" style="margin:0 -6px 0 0">${createInput(role, state)}<span class="bp6-control-indicator" ${label}></span></label>`),
    ...defineButton('bp6-button', ['bp6-intent-primary', 'bp6-intent-danger'], ['', 'bp6-outlined']), ...defineFields('bp6-input', null),
    tableClass: ['bp6-html-table bp6-compact bp6-html-table-striped', 'bp6-html-table bp6-html-table-bordered']}},
  element: {stylesheets: ['element-plus/dist/index.css'], widgets: {
    ...defineToggles(ALL_TOGGLES, (role, state, label) => role === 'switch'
      ? `<span class="el-switch ${formatClasses(state, 'is-checked', 'is-disabled')}"><span class="el-switch__core" ${label}><span class="el-switch__action"></span></span></span>`
      : `<span class="el-${role}" style="margin:0;height:auto"><span class="el-${role}__input ${formatClasses(state, 'is-checked', 'is-disabled')}"><span class="el-${role}__inner" ${label}></span></span></span>`),
    button: (html, state) => `<button class="el-button ${state.primary ? choose(['el-button--primary', 'el-button--danger is-plain']) : ''} ${formatClasses(state, '', 'is-disabled')}" ${formatLabel('button', state)}>${html}</button>`}},
  fomantic: {stylesheets: ['fomantic-ui-css/semantic.min.css'], widgets: {
    ...defineToggles(ALL_TOGGLES, (role, state, label) => `<span class="ui ${{switch: 'toggle', radio: 'radio'}[role] ?? ''} checkbox">${createInput(role, state)}<label data-pseudo="::before" ${label} style="padding-left:${role === 'switch' ? 50 : 17}px"></label></span>`),
    ...defineButton('ui button', ['primary', 'green small'], ['', 'basic']), tableClass: ['ui celled unstackable table', 'ui very basic compact unstackable table', 'ui striped compact unstackable table']}},
  foundation: {stylesheets: ['foundation-sites/dist/css/foundation.min.css'], widgets: {
    ...NATIVE_TOGGLES, ...defineButton('button', ['', 'alert small'], ['secondary', 'hollow']), ...defineFields('', ''), tableClass: ['', 'unstriped']}},
  pure: {stylesheets: ['purecss/build/pure-min.css'], widgets: {
    ...NATIVE_TOGGLES, ...defineButton('pure-button', ['pure-button-primary']), ...defineFields('', ''), tableClass: ['pure-table', 'pure-table pure-table-horizontal', 'pure-table pure-table-bordered']}},
  water: {stylesheets: ['water.css/out/dark.min.css', 'water.css/out/light.min.css'], widgets: {...NATIVE_TOGGLES, ...defineButton('', ['']), ...defineFields('', ''), tableClass: ['']}},
  windows: {stylesheets: ['98.css/dist/98.css', 'xp.css/dist/XP.css', '7.css/dist/7.css', '7.css/dist/7.css'], backgrounds: ['#f0f0f0', '#ece9d8', '#d4d0c8', '#fff'], widgets: WINDOWS},
  native: {stylesheets: [null], widgets: {...NATIVE_TOGGLES, ...defineButton('', ['']), ...defineFields('', '')}},
};
