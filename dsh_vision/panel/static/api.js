// Client of the panel's HTTP API. An item is an uploaded file: `{file, upload, pageCount, page, regions, previews}`.
// A recording has one page, and its previews are keyed by frame index plus 1.

import { PanelError } from "./errors.js";

const headers = { authorization: `Bearer ${new URLSearchParams(location.search).get("token")}` };
const NATIVE_TYPES = ["image/png", "image/jpeg"]; // the browser applies their EXIF orientation as dshv does
const MAX_FILE_BYTES = 48 * 2 ** 20; // the server's body limit
const STATUS_UNANSWERED = 502; // the body still contains the measurements

let nextItemId = 0;

/** `errorCodes` maps the server's generic codes to ones that are specific to this request. */
async function sendRequest(path, { errorCodes = {}, parameter, ...options } = {}) {
  const response = await fetch(`api/${path}`, { headers, ...options }).catch(() => {
    options.signal?.throwIfAborted();
    throw new PanelError("server_unreachable");
  });
  if (response.ok || response.status === STATUS_UNANSWERED) return response;
  const { code, error: detail = response.statusText } = await response.json().catch(() => ({}));
  throw new PanelError(errorCodes[code] ?? code, { detail, parameter });
}

async function uploadFile(file, signal) {
  const options = { method: "POST", body: file, signal, errorCodes: { invalid_input: "undecodable" }, parameter: file.name };
  return (await sendRequest(`uploads?${new URLSearchParams({ name: file.name })}`, options)).json();
}

/** Sends a request that refers to `items`, and uploads them again if the server has evicted one. */
async function sendUploadRequest(items, path, options) {
  try {
    return await sendRequest(path, options);
  } catch (error) {
    if (error.code !== "upload_expired") throw error;
    await Promise.all(items.map(({ file }) => uploadFile(file, options.signal)));
    return sendRequest(path, options);
  }
}

/** JavaScript sorts integer keys, which would reorder a chart's categories. A prefix keeps them in document order. */
async function parseJson(response) {
  const body = JSON.parse((await response.text()).replace(/([{,]")(\d+":)/g, "$1\\u0000$2"));
  const graphs = body.records?.flatMap(({ measured }) => measured.graphs) ?? [];
  graphs.forEach((graph, index) => (graph.mermaid = body.mermaid[index]));
  return body;
}

/** Returns the entries of an object in a response, in document order and without the prefix that `parseJson` adds. */
export function getOrderedEntries(object) {
  return Object.entries(object).map(([key, value]) => [key.replace(/^\0/, ""), value]);
}

export async function fetchJson(path, signal) {
  return parseJson(await sendRequest(path, { signal }));
}

/** Runs `view.mode` on exactly the pages in `view`. `fields` are the prompt, detail and channel. */
export async function fetchVision({ mode, region, pages }, fields, signal) {
  const images = pages.map(({ item, page }) => ({ upload: item.upload, name: item.file.name, page }));
  const body = JSON.stringify({ ...fields, mode, region, images });
  const errorCodes = mode === "region" ? { invalid_input: "invalid_region", invalid_request: "invalid_region" } : {};
  const startTime = performance.now();
  const response = await sendUploadRequest(pages.map(({ item }) => item), "vision", { method: "POST", body, signal, errorCodes });
  return { ...(await parseJson(response)), elapsedMs: Math.round(performance.now() - startTime) };
}

/** Uploads `source`, and loads the preview of `page`. The bytes are copied, because the file may change on disk. */
export async function createItem(source, signal, page = 1) {
  if (source.size > MAX_FILE_BYTES) throw new PanelError("file_too_large", { parameter: source.name });
  const file = new File([await source.arrayBuffer()], source.name, { type: source.type });
  const { upload, pages: pageCount, frames, width, height } = await uploadFile(file, signal);
  const item = { id: nextItemId++, file, upload, pageCount, page, isRecording: frames > 1, keyFrameIndex: 0, regions: new Map(), previews: new Map() };
  const native = NATIVE_TYPES.includes(file.type) && pageCount * frames === 1 && (await decodeImage(file).catch(() => null));
  const isUsable = native && native.width === width && native.height === height;
  item.previews.set(page, isUsable ? native : await fetchPreview(item, page, signal));
  return item;
}

export async function createStoredItem({ sha256, path, page }, signal) {
  const name = path.split(/[\\/]/).pop() || sha256.slice(0, 12);
  const options = { signal, errorCodes: { invalid_input: "image_missing" }, parameter: name };
  return createItem(new File([await (await sendRequest(`images/${sha256}`, options)).blob()], name), signal, page);
}

/** Resolves to `{url, width, height}` of the page, as rendered by the server. */
export async function fetchPreview(item, page, signal) {
  const options = { signal, errorCodes: { invalid_input: "undecodable" }, parameter: item.file.name };
  return decodeImage(await (await sendUploadRequest([item], `uploads/${item.upload}/pages/${page}`, options)).blob());
}

async function decodeImage(blob) {
  const image = new Image();
  image.src = URL.createObjectURL(blob);
  await image.decode();
  return { url: image.src, width: image.naturalWidth, height: image.naturalHeight };
}
