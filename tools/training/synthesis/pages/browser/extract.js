// Reads the labels of the viewport from the DOM, in CSS pixels. Evaluate this file, then call the function.
// Generated pages declare their controls with data attributes; other pages are read by tag and ARIA role.
({isGenerated, ignoreSelector}) => {
  const memoize = compute => { const cache = new Map(); return key => { if (!cache.has(key)) cache.set(key, compute(key)); return cache.get(key); }; };
  const toBox = rect => [rect.left, rect.top, rect.right, rect.bottom];
  const getBox = element => toBox(element.getBoundingClientRect());
  const getStyle = memoize(element => getComputedStyle(element));
  const intersectBoxes = (a, b) => [Math.max(a[0], b[0]), Math.max(a[1], b[1]), Math.min(a[2], b[2]), Math.min(a[3], b[3])];
  const uniteBoxes = boxes => boxes.reduce((a, b) => [Math.min(a[0], b[0]), Math.min(a[1], b[1]), Math.max(a[2], b[2]), Math.max(a[3], b[3])]);
  const getArea = box => Math.max(0, box[2] - box[0]) * Math.max(0, box[3] - box[1]);
  const getAlpha = color => +(color.match(/(?:^rgba\(.*,|\/)\s*([\d.]+)\)$/)?.[1] ?? 1);
  const selectAll = selector => [...document.querySelectorAll(selector)];
  const isShown = element => element.checkVisibility({opacityProperty: true, visibilityProperty: true});
  const viewport = [0, 0, innerWidth, innerHeight], ignore = [], icons = [], iconNames = [];

  const getClip = memoize(element => {
    if (!element || element === document.body || element === document.documentElement) return viewport;
    const style = getStyle(element), outer = style.position === 'fixed' ? viewport : getClip(element.parentElement);
    if (style.overflowX === 'visible' || /^(inline|contents)$/.test(style.display)) return outer;
    const box = getBox(element), left = box[0] + element.clientLeft, top = box[1] + element.clientTop;
    return intersectBoxes(outer, element instanceof SVGElement ? box : [left, top, left + element.clientWidth + 0.5, top + element.clientHeight + 0.5]);
  });

  // Form controls expose no glyph positions, so their text is replaced by an equally styled element on top.
  const controlTexts = selectAll('input,textarea,select').flatMap(control => {
    if (!isShown(control) || /checkbox|radio|range|color|hidden|image/.test(control.type)) return [];
    const box = getBox(control), style = getStyle(control), isSelect = control.tagName === 'SELECT';
    if (/date|time|file|month|week|password/.test(control.type) || (isSelect && (control.multiple || control.size > 1))) { ignore.push(box); return []; }
    const value = isSelect ? control.selectedOptions[0]?.label : control.value, text = value || control.placeholder;
    if (!text || getArea(box) < 60) return [];
    const copied = ['font-size', 'font-weight', 'font-style', 'letter-spacing', 'text-transform', 'padding', 'border-width', 'opacity', 'z-index'].map(name => `${name}:${style.getPropertyValue(name)}`).join(';');
    const flow = control.tagName === 'TEXTAREA' ? `display:block;white-space:pre-wrap;line-height:${style.lineHeight}`
      : `display:flex;align-items:center;white-space:pre;line-height:normal;padding-block:0;justify-content:${style.textAlign};${isSelect && style.appearance !== 'none' ? 'text-indent:4px' : ''}`;
    return [{control, box, text, css: `${copied};font-family:${style.fontFamily};color:${value ? style.color : getComputedStyle(control, '::placeholder').color};${flow}`}];
  });
  for (const entry of controlTexts) {
    const {control, box, text, css} = entry, mirror = entry.mirror = document.createElement('label-mirror');
    mirror.style.cssText = `position:absolute;left:0;top:0;margin:0;box-sizing:border-box;overflow:hidden;border:solid transparent;width:${box[2] - box[0]}px;height:${box[3] - box[1]}px;${css}`;
    mirror.textContent = text;
    control.style.setProperty('-webkit-text-fill-color', 'transparent');
    control.style.setProperty('text-shadow', 'none');
    // A positioned parent makes the mirror share the control's clipping.
    if (isGenerated) control.parentElement.style.position = 'relative';
    control.parentElement.append(mirror);
  }
  const mirrorBoxes = controlTexts.map(({mirror}) => getBox(mirror));
  controlTexts.forEach(({mirror, box}, index) => Object.assign(mirror.style, {left: `${box[0] - mirrorBoxes[index][0]}px`, top: `${box[1] - mirrorBoxes[index][1]}px`}));

  // Only positioned elements with a background can cover others; hit tests run inside their boxes alone.
  const allElements = selectAll('body *:not(svg *, style, script, option)');
  const covers = allElements.filter(element => /absolute|fixed|sticky/.test(getStyle(element).position) && getAlpha(getStyle(element).backgroundColor) > 0.25 && isShown(element))
    .map(element => ({element, box: getBox(element), isOpaque: getAlpha(getStyle(element).backgroundColor) > 0.95})).filter(({box}) => box[2] - box[0] > 12 && box[3] - box[1] > 12);
  const isAbove = (cover, element, box) => {
    if (isGenerated) return +getStyle(cover).zIndex > 9000 && !element.closest('[style*="z-index:9999"],[style*="z-index: 9999"]');
    const stack = document.elementsFromPoint((box[0] + box[2]) / 2, (box[1] + box[3]) / 2), index = stack.indexOf(cover);
    return index >= 0 && !stack.slice(0, index).some(other => other === element || (other.contains(element) && !other.contains(cover)));
  };
  // Returns 'visible', 'hidden', or 'partial' for a box that is clipped, partly covered or dimmed.
  const getVisibility = (element, box, clip, minRatio = 0.97) => {
    const clipped = intersectBoxes(box, clip), area = getArea(box);
    if (!getArea(clipped)) return 'hidden';
    let visibility = getArea(clipped) < minRatio * area ? 'partial' : 'visible';
    for (const cover of covers) {
      const overlap = intersectBoxes(clipped, cover.box);
      if (getArea(overlap) <= (1 - minRatio) * area || cover.element.contains(element) || element.contains(cover.element) || !isAbove(cover.element, element, overlap)) continue;
      if (cover.isOpaque && getArea(overlap) > 0.98 * getArea(clipped)) return 'hidden';
      visibility = 'partial';
    }
    return visibility;
  };

  const getBlock = memoize(element => /^(inline|contents)$/.test(getStyle(element).display) && element.tagName !== 'text' ? getBlock(element.parentElement) : element);
  const ICON_FONT = /^["']?[^,]*(icon|awesome|symbols|glyph)/i, UNLABELLED = /[\p{Emoji_Presentation}\u2190-\u21ff\u25a0-\u27bf\u2b00-\u2bff]/u;
  const runs = [], range = document.createRange(), walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  let run = null;
  const appendGlyph = (glyph, owner, fontSize) => {
    const previous = run?.glyphs.at(-1), block = getBlock(owner), isSpace = glyph.character === ' ';
    const gap = previous ? glyph.box[0] - previous.box[2] : 0, isSameRow = previous && Math.abs(glyph.box[1] + glyph.box[3] - previous.box[1] - previous.box[3]) < fontSize;
    if (isSameRow && run.block === block && (isSpace || run.visibility === glyph.visibility) && gap > -0.4 * fontSize && gap < fontSize) {
      if (gap > 0.22 * fontSize && !isSpace && previous.character !== ' ') run.glyphs.push({character: ' ', box: [previous.box[2], glyph.box[1], glyph.box[0], glyph.box[3]]});
      run.glyphs.push(glyph);
    } else if (!isSpace) runs.push(run = {glyphs: [glyph], block, owner, fontSize, visibility: glyph.visibility});
  };
  for (let node; node = walker.nextNode();) {
    const owner = node.parentElement;
    if (owner.closest('style,script,textarea,select')) continue;
    range.selectNodeContents(node);
    const style = getStyle(owner), clip = getClip(owner), nodeBox = toBox(range.getBoundingClientRect()), fontSize = parseFloat(style.fontSize);
    if (!getArea(intersectBoxes(nodeBox, clip)) || getArea(clip) < 9 || fontSize < 4 || !(style.display === 'contents' || isShown(owner)) || getAlpha(style.color) < 0.05) continue;
    if (ICON_FONT.test(style.fontFamily)) { icons.push(nodeBox); iconNames.push(null); continue; }
    const block = getBlock(owner), hasEllipsis = getStyle(block).textOverflow === 'ellipsis' && block.scrollWidth > block.clientWidth;
    const ellipsisLeft = hasEllipsis ? clip[2] - parseFloat(getStyle(block).paddingRight) - 1.2 * fontSize : Infinity, isIgnored = ignoreSelector && owner.closest(ignoreSelector);
    const isFullyVisible = getVisibility(owner, nodeBox, clip, 0.9999) === 'visible';
    let offset = 0;
    for (let character of node.data) {
      range.setStart(node, offset);
      range.setEnd(node, offset + character.length);
      const isWordStart = !offset || /\s/.test(node.data[offset - 1]), rect = [...range.getClientRects()].find(candidate => candidate.width > 0.05);
      offset += character.length;
      if (!rect) continue;
      const box = toBox(rect), middle = (box[1] + box[3]) / 2;
      let visibility = isFullyVisible ? 'visible' : getVisibility(owner, [box[0], middle - 0.5 * fontSize, box[2], middle + 0.5 * fontSize], clip);
      if (visibility === 'hidden') continue;
      if (/\p{Co}/u.test(character)) { icons.push(box); iconNames.push(null); continue; }
      if (style.textTransform === 'uppercase' || (style.textTransform === 'capitalize' && isWordStart)) character = character.toUpperCase();
      if (style.textTransform === 'lowercase') character = character.toLowerCase();
      if (isIgnored || box[2] > ellipsisLeft || UNLABELLED.test(character) || character.length > 1) visibility = 'partial';
      appendGlyph({character: /\s/.test(character) ? ' ' : character, box, visibility}, owner, fontSize);
    }
  }
  const blockIndices = new Map(), visibleRuns = [];
  for (const entry of runs) {
    while (entry.glyphs.at(-1).character === ' ') entry.glyphs.pop();
    entry.box = uniteBoxes(entry.glyphs.map(glyph => glyph.box));
    entry.text = entry.glyphs.map(glyph => glyph.character).join('');
    if (entry.visibility === 'visible') visibleRuns.push(entry); else ignore.push(entry.box);
    if (!blockIndices.has(entry.block)) blockIndices.set(entry.block, blockIndices.size);
  }
  const lines = visibleRuns.map(({text, box, block, owner, glyphs, fontSize}) => ({
    text, box, block: blockIndices.get(block), kind: owner.closest('pre,[data-code],.view-lines') ? 'code' : owner.closest('td,th') ? 'cell' : 'text',
    font_size: fontSize, char_edges: glyphs.map(glyph => [glyph.box[0], glyph.box[2]]),
  }));
  const getText = element => element ? visibleRuns.filter(entry => element.contains(entry.owner)).map(entry => entry.text).join(' ') : '';

  const addIcon = (element, name) => {
    const box = getBox(element), visibility = getVisibility(element, box, getClip(element.parentElement), 0.85);
    if (visibility === 'visible') { icons.push(box); iconNames.push(name); } else if (visibility === 'partial') ignore.push(box);
  };
  if (isGenerated) for (const element of selectAll('[data-icon]')) addIcon(element, element.dataset.icon);
  else for (const element of allElements.filter(isShown)) {
    const box = getBox(element), size = Math.max(box[2] - box[0], box[3] - box[1]), style = getStyle(element), isEmpty = !element.textContent.trim();
    if (!getArea(intersectBoxes(box, viewport))) continue;
    const contents = ['::before', '::after'].map(pseudo => getComputedStyle(element, pseudo).content).filter(content => /^"\s*[^"\s]|counter/.test(content));
    const isGraphic = element.matches('svg,img,canvas,iframe,video') || (isEmpty && !element.matches('input,select') && /url/.test(style.backgroundImage + style.maskImage));
    if (size <= 48 && (isGraphic || (isEmpty && contents.some(content => /\p{Co}/u.test(content))))) addIcon(element, null);
    else if (isGraphic) ignore.push(box);
    else if (contents.length || (style.display === 'list-item' && /decimal|alpha|roman/.test(style.listStyleType))) ignore.push([box[0] - (contents.length ? 0 : 30), box[1], box[2], box[3]]);
  }

  const getVisibleBox = element => intersectBoxes(getBox(element), getClip(element.parentElement));
  const isDisplayed = element => isShown(element) && getArea(getVisibleBox(element)) > 0;
  const tables = selectAll('table,[role=grid],[role=table]').filter(table => isDisplayed(table) && !table.matches('[role=presentation],[summary*=navigation i]') && !table.querySelector('table')).flatMap(table => {
    const rowElements = [...table.querySelectorAll('tr,[role=row]')].filter(isDisplayed), isSpreadsheet = 'spreadsheet' in table.dataset;
    const cellSelector = isSpreadsheet ? 'td' : 'td,th,[role=cell],[role=gridcell],[role=columnheader]';
    const rows = rowElements.map(row => [...row.querySelectorAll(cellSelector)].flatMap(cell => [getText(cell), ...Array((cell.colSpan ?? 1) - 1).fill('')])).filter(row => row.some(Boolean));
    const headerRows = rowElements.filter(row => row.matches('thead tr,[data-header]') || (!isSpreadsheet && row.querySelector('th,[role=columnheader]') && !row.querySelector('td')));
    if (rows.length < 2 || rows.every(row => row.length < 2)) { if (isGenerated) ignore.push(getVisibleBox(table)); return []; }
    return [{box: uniteBoxes(rowElements.map(getVisibleBox)), rows, header: headerRows.length ? uniteBoxes(headerRows.map(getVisibleBox)) : null}];
  });

  const getPseudoBox = element => {
    const style = getComputedStyle(element, element.dataset.pseudo), [left, top] = getBox(element), read = name => parseFloat(style[name]) || 0;
    const border = style.boxSizing === 'border-box' ? 0 : 2 * read('borderLeftWidth'), x = left + read('left') + read('marginLeft'), y = top + read('top') + read('marginTop');
    return [x, y, x + read('width') + border, y + read('height') + border];
  };
  const describeGenerated = element => {
    const {role, state} = element.dataset, hasOwnText = /button|tab|row/.test(role);
    return {role, state: state.split(' ').filter(Boolean), name: getText(hasOwnText ? element : element.closest('[data-group]')?.querySelector('[data-caption]'))};
  };
  const describeNative = element => {
    const style = getStyle(element), box = getBox(element), inputRoles = {checkbox: 'checkbox', radio: 'radio', range: 'slider', submit: 'button', button: 'button', reset: 'button', file: 'other', color: 'other'};
    let role = element.getAttribute('role') ?? {A: element.matches('.btn,.button') ? 'button' : 'link', BUTTON: 'button', SELECT: 'combobox', PROGRESS: 'progressbar', INPUT: inputRoles[element.type]}[element.tagName] ?? 'textbox';
    if (role === 'searchbox') role = 'textbox';
    if (role === 'checkbox' && box[2] - box[0] > 1.5 * (box[3] - box[1])) role = element.tagName === 'INPUT' ? 'switch' : 'other';
    const name = getText(element.labels?.[0] ?? element) || (role === 'button' && element.tagName === 'INPUT' ? element.value : '');
    const hasFrame = getAlpha(style.backgroundColor) > 0.03 || style.backgroundImage !== 'none' || style.boxShadow !== 'none' || (parseFloat(style.borderBottomWidth) > 0 && getAlpha(style.borderBottomColor) > 0.03);
    if (role === 'button' && !name) role = 'icon_button';
    else if (/button|textbox|combobox/.test(role) && !hasFrame) role = 'other';
    const isChecked = element.checked || element.ariaChecked === 'true';
    return {role, name, state: [/checkbox|radio|switch/.test(role) && (isChecked ? 'checked' : 'unchecked'), element.ariaSelected === 'true' && 'selected', element.matches(':disabled,[aria-disabled=true]') && 'disabled'].filter(Boolean)};
  };
  const nativeSelector = 'a[href],button,input,select,textarea,progress,' + 'button checkbox radio switch combobox textbox searchbox tab slider progressbar menuitem'.split(' ').map(role => `[role=${role}]`).join();
  // Component libraries put a transparent input over the toggle that they draw.
  const isTransparentToggle = element => element.matches('input[type=checkbox],input[type=radio]') && isShown(element.parentElement);
  const elements = selectAll(isGenerated ? '[data-role]' : nativeSelector).filter(element => isShown(element) || isTransparentToggle(element)).flatMap(element => {
    const box = element.dataset.pseudo ? getPseudoBox(element) : getBox(element), isContainer = /row|dialog/.test(element.dataset.role), clip = getClip(element.parentElement);
    const visibility = getArea(box) < 20 ? 'hidden' : getVisibility(element, box, clip, isContainer ? 0.5 : 0.85);
    if (visibility === 'partial') ignore.push(intersectBoxes(box, clip));
    return visibility === 'visible' ? [{...(isGenerated ? describeGenerated : describeNative)(element), box: intersectBoxes(box, clip)}] : [];
  });
  const collectBoxes = selector => selectAll(selector).filter(element => getVisibility(element, getBox(element), getClip(element.parentElement)) !== 'hidden').map(getVisibleBox);
  const occluders = isGenerated ? covers.filter(cover => cover.isOpaque && +getStyle(cover.element).zIndex > 9000).map(cover => cover.box) : [];
  return JSON.stringify({lines, tables, elements, ignore, icons, icon_names: iconNames, charts: collectBoxes('[data-chart]'), decorations: collectBoxes('[data-decoration]'), occluders});
}
