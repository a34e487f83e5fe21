// Before each step of a text-only model: analyze the new images, and update the manifest.
// Messages are only appended, which keeps the provider's prompt cache valid.

import { deduplicate } from './history.js'
import { USAGE_HINT, createNotice, formatImageLabel, formatResponse, getEvidenceTags, getImages } from './messages.js'

const MAX_IMAGES_PER_STEP = 20 // DSH's limit for one message; a model switch can expose more
const MAX_CONCURRENT_CALLS = 3
const MAX_NOTICE_SUMMARY_CHARS = 50

export function registerEvidenceHook(ctx, { adapter, client, manifest, getHistory }) {
  // The user may have just switched models, and DSH reports the next step's model only to this hook.
  const selectedModels = new WeakMap()
  ctx.on('system-prompt/assemble', async (_assembly, { agent }, next) => {
    const assembly = await next()
    if (agent && assembly.variables?.provider) selectedModels.set(agent, assembly.variables)
    return assembly
  })

  ctx.on('agent/pre-step', async ({ agent, messages, step, signal }, next) => {
    const decision = await next()
    if (decision.kind === 'reject') return decision
    // Another plugin removed the step's messages to skip it. Adding any would make it run.
    if (decision.messages.length === 0 && (step === 1 || messages.length > 0)) return decision

    const { session } = agent
    const history = getHistory(session)
    const contextMessages = session.deriveMessages()
    const allImages = [...contextMessages, ...decision.messages].flatMap(getImages)
    const images = deduplicate(allImages, (image) => image.attachmentId)
    if (images.length + history.sources.length + history.tags.length === 0) return decision
    const { provider, model } = selectedModels.get(agent) ?? agent.options
    if (await adapter.hasNativeVision({ provider, model, signal }).catch(() => false)) return decision

    // A resent image is analyzed again: its record may have been compacted, or the first attempt may have failed.
    const sentIds = new Set(decision.messages.flatMap(getImages).map((image) => image.attachmentId))
    const newImages = images.filter(({ attachmentId: id }) => sentIds.has(id) || !(id in history.summaries))
    const skippedNotices = newImages
      .slice(0, -MAX_IMAGES_PER_STEP)
      .map((image) => createEvidenceNotice(image, { records: [], notes: ['Not read.'] }))
    const notices = await analyzeEach(newImages.slice(-MAX_IMAGES_PER_STEP), client, session, signal)
    const pendingMessages = [...decision.messages, ...skippedNotices, ...notices]
    const manifestUpdate = manifest.createUpdate(session, contextMessages, pendingMessages)
    return { ...decision, messages: [...pendingMessages, ...manifestUpdate] }
  })
}

async function analyzeEach(images, client, session, signal) {
  const notices = []
  const queue = images.entries()
  async function runWorker() {
    for (const [index, image] of queue) {
      notices[index] = createEvidenceNotice(image, await client.analyzeImages(session, [image], {}, signal))
    }
  }
  await Promise.all(Array.from({ length: MAX_CONCURRENT_CALLS }, runWorker))
  return notices
}

function createEvidenceNotice(image, response) {
  const summary = response.records[0]?.summary ?? ''
  const title = summary
    ? `Read an image: ${[...summary].slice(0, MAX_NOTICE_SUMMARY_CHARS).join('')}`
    : 'An image was not read'
  const text = `[dshv evidence for image ${formatImageLabel(image)}] ${USAGE_HINT}\n${formatResponse(response)}`
  return createNotice(title, text, { gists: { [image.attachmentId]: summary }, tags: getEvidenceTags(response) })
}
