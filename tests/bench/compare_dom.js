// Applies one seeded edit to the page. Returns its ground truth, or null if the page has no suitable element.
// `window.undoEdit()` reverts it.
({ editType, seed }) => {
  let state = seed;
  const getRandom = () => ((state = (Math.imul(state, 1664525) + 1013904223) >>> 0) >>> 8) / 2 ** 24;
  const choose = (values) => values[Math.floor(getRandom() * values.length)];
  const getText = (element) => (element?.matches("input") ? element.value : (element?.innerText ?? "")).replace(/\s+/g, " ").trim();
  const getEdges = (element) => {
    const { left, top, right, bottom } = element.getBoundingClientRect();
    return [left, top, right, bottom];
  };
  const isVisible = (element) => {
    const [left, top, right, bottom] = getEdges(element);
    if (right - left < 8 || bottom - top < 8 || left < 0 || top < 0) return false;
    if (right > innerWidth - 16 || bottom > innerHeight - 16) return false;
    const topmost = document.elementFromPoint((left + right) / 2, (top + bottom) / 2);
    return element.checkVisibility({ opacityProperty: true, visibilityProperty: true }) && element.contains(topmost);
  };
  const select = (selector) => [...document.querySelectorAll(selector)].filter(isVisible);
  const hasWord = (element) => /\w{3}/.test(getText(element)) && getText(element).length < 60;
  const isOneLine = (element) => element.offsetHeight < 3.6 * parseFloat(getComputedStyle(element).fontSize);
  const selectTextElements = () =>
    select("body *:not(option, input, textarea, svg *)").filter((each) => !each.children.length && hasWord(each) && isOneLine(each));
  const hasFrame = (element) => {
    const style = getComputedStyle(element);
    return style.backgroundColor.startsWith("rgb(") || /^[1-9].* rgb\(/.test(style.border);
  };
  const buttonSelector = "button, .btn, .button, input[type=submit]";
  const selectButtons = () => select(`${buttonSelector}, .badge, .ui.label`).filter((each) => hasWord(each) && hasFrame(each));
  const getLabel = (input) => input.labels?.[0] ?? input.parentElement;
  const chooseColor = (current) => {
    const levels = current.match(/[\d.]+/g).map(Number);
    const colors = [[207, 34, 46], [26, 127, 55], [9, 105, 218], [130, 80, 223], [191, 135, 0]];
    return `rgb(${choose(colors.filter((color) => color.some((level, index) => Math.abs(level - levels[index]) > 70)))})`;
  };
  const setStyle = (element, properties) => {
    const original = element.style.cssText;
    for (const [name, value] of Object.entries(properties)) element.style.setProperty(name, value, "important");
    window.undoEdit = () => (element.style.cssText = original);
  };

  // Each edit type has the elements that it applies to, and a function that edits one and returns the expected kind.
  const editTypes = {
    text: [selectTextElements, (element) => {
      const original = element.textContent;
      const replaceDigit = (digit) => (Number(digit) + 1 + Math.floor(getRandom() * 8)) % 10;
      const word = choose(["Archive", "pending", "Overview", "draft", "Billing"].filter((each) => !original.includes(each)));
      element.textContent = /\d/.test(original) ? original.replace(/\d/, replaceDigit) : original.replace(/\w{3,}/, word);
      window.undoEdit = () => (element.textContent = original);
      return "text";
    }],
    color: [() => [...selectTextElements(), ...selectButtons()], (element) => {
      const property = selectButtons().includes(element) ? "background-color" : "color";
      setStyle(element, { [property]: chooseColor(getComputedStyle(element).getPropertyValue(property)) });
      return "restyled";
    }],
    state: [
      () => [...document.querySelectorAll("input[type=checkbox]")].filter(
        (input) => isVisible(getLabel(input)) && hasWord(getLabel(input)),
      ),
      (input) => ((window.undoEdit = () => (input.checked = !input.checked))(), "state"),
    ],
    size: [selectButtons, (element) => {
      const [property, size] = choose([["width", element.offsetWidth], ["height", element.offsetHeight]]);
      const value = `${size + 6 + Math.floor(getRandom() * 20)}px`;
      const display = getComputedStyle(element).display.replace(/^inline$/, "inline-block");
      setStyle(element, { display, "box-sizing": "border-box", [`min-${property}`]: value });
      return "resized";
    }],
    position: [() => [...selectTextElements(), ...selectButtons()], (element) => {
      const [property, sign] = choose([["left", 1], ["left", -1], ["top", 1], ["top", -1]]);
      const distance = `${sign * (2 + Math.floor(getRandom() * 5))}px`;
      const isStatic = getComputedStyle(element).position === "static";
      setStyle(element, isStatic ? { position: "relative", [property]: distance } : { translate: property === "left" ? distance : `0 ${distance}` });
      return "moved";
    }],
    visibility: [() => [...selectTextElements(), ...selectButtons()], (element) => (setStyle(element, { visibility: "hidden" }), "removed")],
    border: [() => select(buttonSelector).filter((each) => hasWord(each) && hasFrame(each)), (element) => {
      const style = getComputedStyle(element);
      const radius = parseFloat(style.borderRadius) > 8 ? "0" : "14px";
      const canRecolor = parseFloat(style.borderWidth) > 0 && getRandom() < 0.6;
      setStyle(element, canRecolor ? { "border-color": chooseColor(style.borderTopColor) } : { "border-radius": radius });
      return "restyled";
    }],
  };

  getRandom();
  const [selectElements, applyEdit] = editTypes[editType];
  const element = choose(selectElements());
  if (!element) return null;
  const others = [...document.querySelectorAll("body *")].filter((other) => !element.contains(other) && !other.contains(element));
  const getLayout = () => [getEdges(element).slice(0, 2), others.map(getEdges)].join();
  const layout = getLayout();
  const oldText = getText(editType === "state" ? getLabel(element) : element);
  const otherButtons = selectButtons().filter((other) => others.includes(other));
  const getButtonSizes = () => otherButtons.map((other) => [other.offsetWidth, other.offsetHeight]).join();
  const buttonSizes = getButtonSizes();
  const kind = applyEdit(element);
  if (getButtonSizes() !== buttonSizes) return window.undoEdit(), null; // a flex row stretched them: not one change
  return {
    kind,
    label: editType === "text" ? getText(element) : oldText,
    box: getEdges(element).map(Math.round),
    shifts_layout: editType !== "position" && getLayout() !== layout,
  };
}
