// Selecting a region with the pointer or the keyboard. A box is `[left, top, right, bottom]` in image pixels.

const MIN_DRAG_PIXELS = 5; // a shorter drag is a click
const MIN_BOX_PIXELS = 2;
const KEY_STEP_RATIO = 0.01; // of the image's longer side
const DEFAULT_BOX_RATIOS = [0.25, 0.25, 0.75, 0.75];
const ARROW_DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const clamp = (value, min, max) => Math.round(Math.min(Math.max(value, min), max));
const scaleRatios = (ratios, { width, height }) => ratios.map((ratio, index) => Math.round(ratio * (index % 2 ? height : width)));

/** Parses four numbers, in pixels or as ratios of `size`. Returns null for other text. */
export function parseBox(text, size) {
  const edges = text.split(",").map(Number);
  if (edges.length !== 4 || edges.some(Number.isNaN)) return null;
  return Math.max(...edges) > 1 ? edges : scaleRatios(edges, size);
}

/** Tracks the drag that `downEvent` starts. `onEnd` receives the box, or null if it is empty or was cancelled. */
export function trackDrag(downEvent, size, { getBounds, onMove, onEnd }) {
  function toImagePoint({ clientX, clientY }) {
    const { left, top, width, height } = getBounds();
    return [
      clamp(((clientX - left) / width) * size.width, 0, size.width),
      clamp(((clientY - top) / height) * size.height, 0, size.height),
    ];
  }
  const [startX, startY] = toImagePoint(downEvent);
  const listeners = new AbortController();
  let box = null;

  function handleMove(event) {
    if (!box && Math.hypot(event.clientX - downEvent.clientX, event.clientY - downEvent.clientY) < MIN_DRAG_PIXELS) return;
    const [x, y] = toImagePoint(event);
    box = [Math.min(startX, x), Math.min(startY, y), Math.max(startX, x), Math.max(startY, y)];
    onMove(box);
  }
  function handleEnd({ type }) {
    listeners.abort();
    if (box) onEnd(type === "pointerup" && box[2] > box[0] && box[3] > box[1] ? box : null);
  }
  addEventListener("pointermove", handleMove, { signal: listeners.signal });
  for (const type of ["pointerup", "pointercancel"]) addEventListener(type, handleEnd, { signal: listeners.signal });
}

/** Returns `box` moved by an arrow key, or resized with Shift. Returns null for any other key. */
export function applyArrowKey(box, { key, shiftKey }, size) {
  if (!ARROW_DIRECTIONS[key]) return null;
  if (!box) return scaleRatios(DEFAULT_BOX_RATIOS, size);
  const { width, height } = size;
  const [dx, dy] = ARROW_DIRECTIONS[key].map((sign) => sign * Math.ceil(Math.max(width, height) * KEY_STEP_RATIO));
  const [left, top, right, bottom] = box;
  if (shiftKey) {
    return [left, top, clamp(right + dx, left + MIN_BOX_PIXELS, width), clamp(bottom + dy, top + MIN_BOX_PIXELS, height)];
  }
  const [offsetX, offsetY] = [clamp(dx, -left, width - right), clamp(dy, -top, height - bottom)];
  return [left + offsetX, top + offsetY, right + offsetX, bottom + offsetY];
}
