// An LLM adapter that re-exposes each upstream provider's text-only models as models that accept images.
// Except for `register` and `hasNativeVision`, the public methods implement DSH's adapter interface.

import { replaceImagesWithPlaceholders } from './messages.js'
import { repairStream } from './stream-repair.js'

export const DEEPSEEK_PROVIDER = 'deepseek-official'
export const DEEPSEEK_ACCOUNT_PROVIDER = 'deepseek-account' // DSH's default after a sign-in without an API key

const DISPLAY_NAMES = { [DEEPSEEK_PROVIDER]: 'DeepSeek', [DEEPSEEK_ACCOUNT_PROVIDER]: 'DeepSeek Account' }

const acceptsImages = (model) => model.inputModalities?.includes('image') ?? false

function wrapModel(model, provider) {
  return { ...model, provider, name: `${model.name} + dshv`, inputModalities: ['text', 'image'] }
}

export class VisionAdapter {
  #ctx
  #manifest
  #upstreams // wrapper provider ID -> upstream provider ID
  #repairedUpstreams

  constructor(ctx, manifest, { upstreams, repairStreams }) {
    this.#ctx = ctx
    this.#manifest = manifest
    this.#upstreams = new Map(upstreams.map((id) => [id === DEEPSEEK_PROVIDER ? 'dshv' : `dshv-${id}`, id]))
    this.#repairedUpstreams = new Set(repairStreams)
  }

  register() {
    if (this.#upstreams.size > 0) this.#ctx.llm.registerAdapter([...this.#upstreams.keys()], this)
  }

  /** Whether the underlying model accepts images. `provider` can be a wrapper or any other provider. */
  async hasNativeVision({ provider, model, signal }) {
    return acceptsImages(await this.#ctx.llm.resolveModelInfo(this.#upstreams.get(provider) ?? provider, model, signal))
  }

  providerInfo(provider) {
    const upstream = this.#upstreams.get(provider)
    return { id: provider, name: `${DISPLAY_NAMES[upstream] ?? upstream} + dshv` }
  }

  providerRetryPolicy(provider) {
    if (this.#isUpstreamLoaded(provider)) return this.#ctx.llm.providerRetryPolicy(this.#upstreams.get(provider))
  }

  // Without this method, turns succeed but automatic compaction silently stops.
  imageRequestPricing() {}

  imageRequestTarget(_provider, _model, { width, height, bytes }) {
    return { width, height, maxBytes: bytes }
  }

  async listModels(provider) {
    const models = this.#isUpstreamLoaded(provider) ? await this.#ctx.llm.listModels(this.#upstreams.get(provider)) : []
    return models.filter((model) => !acceptsImages(model)).map((model) => wrapModel(model, provider))
  }

  async resolveModel(provider, model, signal) {
    return wrapModel(await this.#ctx.llm.resolveModelInfo(this.#upstreams.get(provider), model, signal), provider)
  }

  async prepareCall(provider, model, signal) {
    return { model: await this.resolveModel(provider, model, signal), stream: (options) => this.stream(options) }
  }

  async *stream(options) {
    const provider = this.#upstreams.get(options.provider)
    const messages = (await this.hasNativeVision(options))
      ? options.messages
      : [...options.messages.map(replaceImagesWithPlaceholders), ...this.#getMissingManifest(options)]
    const chunks = this.#ctx.llm.stream({
      ...options,
      provider,
      messages: messages.map((message) => this.#restoreUpstreamProvider(message)),
    })
    yield* this.#repairedUpstreams.has(provider) ? repairStream(chunks) : chunks
  }

  // After a context overflow, DSH compacts and retries without the pre-step hook that persists the manifest.
  #getMissingManifest({ sessionId, purpose, messages }) {
    const session = sessionId && !purpose && this.#ctx.get('sessions')?.get(sessionId)
    return session ? this.#manifest.createUpdate(session, messages) : []
  }

  #isUpstreamLoaded(provider) {
    return this.#ctx.llm.listProviders().some(({ id }) => id === this.#upstreams.get(provider))
  }

  // DSH drops the thinking signatures of an assistant message that is attributed to another provider.
  #restoreUpstreamProvider(message) {
    const provider = this.#upstreams.get(message.source?.provider)
    return provider ? { ...message, source: { ...message.source, provider } } : message
  }
}
