// The manifest: a message that lists the session's recent images, and repeats recent records that compaction removed.

import { addMessage, getSourceKey } from './history.js'
import { USAGE_HINT, createNotice, formatImageLabel, getText, sanitizeText } from './messages.js'

const HEADING = `[dshv evidence manifest] Recent images, oldest first. ${USAGE_HINT}`
const MAX_RESTORED_CHARS_PER_RECORD = 6000 // on average; the most recent record is restored at any length

export class Manifest {
  #getHistory
  #imageCount
  #recordCount

  constructor(getHistory, { manifestImages, restoredRecords }) {
    this.#getHistory = getHistory
    this.#imageCount = manifestImages
    this.#recordCount = restoredRecords
  }

  /**
   * Returns the messages (zero or one) to append so that the context has a current manifest. `contextMessages` are
   * already in the session's log, and `pendingMessages` are about to be appended.
   */
  createUpdate(session, contextMessages, pendingMessages = []) {
    const history = pendingMessages.reduce(addMessage, this.#getHistory(session))
    const texts = [...contextMessages, ...pendingMessages].map(getText)
    const rows = takeLast(history.sources, this.#imageCount).map((source) => formatRow(source, history))
    const listing = [HEADING, ...rows, ''].join('\n')
    const hasCurrentListing = rows.length === 0 || texts.findLast((text) => text.startsWith(HEADING))?.startsWith(listing)
    const missingTags = this.#getRecentTags(history).filter((tag) => !texts.some((text) => text.includes(tag)))
    if (hasCurrentListing && missingTags.length === 0) return []
    const summary = missingTags.length > 0 ? 'Restored the evidence of earlier images' : 'Listed the recent images'
    return [createNotice(summary, listing + missingTags.join('\n'))]
  }

  #getRecentTags(history) {
    const tags = takeLast(history.tags, this.#recordCount)
    while (tags.length > 1 && tags.join('').length > this.#recordCount * MAX_RESTORED_CHARS_PER_RECORD) tags.shift()
    return tags
  }
}

function formatRow(source, history) {
  const label = source.attachmentId ? formatImageLabel(source) : `image_path=${sanitizeText(source.path)}`
  return `- ${label} | ${sanitizeText(history.summaries[getSourceKey(source)] || 'not read')}`
}

function takeLast(items, count) {
  return items.slice(Math.max(0, items.length - count))
}
