// A session's images and records, reduced from its event log, which survives compaction and restarts.

import { SOURCE_KIND, getImages } from './messages.js'

export const MAX_STORED_RECORDS = 32

const PROJECTION_KEY = 'dshv'

// sources:   every attachment (`{attachmentId, ...}`) and every file passed to `vision` (`{path}`), most recent last
// summaries: by attachment ID or path, one line for each image passed to dshv; empty if it could not be read
// tags:      the most recent evidence records
const EMPTY_HISTORY = { sources: [], summaries: {}, tags: [] }

/** Returns a function that maps a session to its history. */
export function registerHistory(ctx) {
  const projections = ctx.sessionProjections
  if (!projections.stateOf) return (session) => session.events.reduce(reduceEvent, EMPTY_HISTORY) // DSH 0.1.0
  projections.register({
    key: PROJECTION_KEY,
    stateVersion: 2,
    stateSchema: { parse: (state) => state },
    init: () => EMPTY_HISTORY,
    apply: reduceEvent,
  })
  return (session) => projections.stateOf(session, PROJECTION_KEY) ?? EMPTY_HISTORY
}

export function getSourceKey(source) {
  return source.attachmentId ?? source.path
}

export function getAttachments(history) {
  return history.sources.filter((source) => source.attachmentId)
}

/** Returns `history` extended with a user message or a notice. */
export function addMessage(history, message) {
  return extendHistory(history, getImages(message), message.source?.kind === SOURCE_KIND && message.source)
}

/** Keeps the last of the `items` that share a key. */
export function deduplicate(items, getKey) {
  const lastIndexes = new Map(items.map((item, index) => [getKey(item), index]))
  return items.filter((item, index) => lastIndexes.get(getKey(item)) === index)
}

function reduceEvent(history, { type, data }) {
  if (type === 'user/message') return addMessage(history, data)
  if (type === 'tool/result') return extendHistory(history, getImages(data.message), data.meta?.[SOURCE_KIND])
  return history
}

// `gists`, `paths` and `tags` are field names in persisted sessions.
function extendHistory(history, images, metadata) {
  if (images.length === 0 && !metadata) return history
  const { gists: summaries = {}, paths = [], tags = [] } = metadata || {}
  return {
    sources: deduplicate([...history.sources, ...images, ...paths.map((path) => ({ path }))], getSourceKey),
    summaries: { ...history.summaries, ...summaries },
    tags: deduplicate([...history.tags, ...tags], (tag) => tag).slice(-MAX_STORED_RECORDS),
  }
}
