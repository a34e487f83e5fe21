// Calls `dshv dsh call`. Model-chosen arguments are passed as JSON on stdin, never on the command line.

import { once } from 'node:events'
import { text } from 'node:stream/consumers'

import { createExitError, getProjectDirectory } from './command.js'

const KILL_GRACE_MS = 30_000 // dshv enforces its own timeout; this margin handles a hung process

export class VisionClient {
  #ctx
  #command
  #bridge
  #settings

  constructor(ctx, command, bridge, settings) {
    this.#ctx = ctx
    this.#command = command
    this.#bridge = bridge
    this.#settings = settings
    this.timeoutMs = settings.timeoutSeconds * 1000 + KILL_GRACE_MS
  }

  /** Resolves to `{records, notes}`, with each failure as a note. Rejects only if `signal` is aborted. */
  async analyzeImages(session, images, args, signal) {
    try {
      const attachments = await Promise.all(images.map((image) => this.#readAttachment(image, signal)))
      const { maxChars, timeoutSeconds } = this.#settings
      const request = { ...args, attachments, maxChars, timeoutSeconds }

      await this.#bridge?.waitForStartup()
      const response = await this.#sendRequest(session, { ...request, canStartBridge: !!this.#bridge }, signal)
      if (!response.needsBridge) return response

      // The user logged in after DSH started, or the process that hosted the bridge has exited.
      const bridgeError = await this.#bridge.start()
      const retry = await this.#sendRequest(session, request, signal)
      if (bridgeError) retry.notes.push(`The Doubao bridge failed to start: ${bridgeError.message}`)
      return retry
    } catch (error) {
      signal?.throwIfAborted()
      const remedy = error.code === 'ENOENT' ? ' If dshv has moved, run `dshv dsh install` again.' : ''
      return { records: [], notes: [`The command failed: ${error.message}.${remedy}`] }
    }
  }

  async #readAttachment(image, signal) {
    const { data } = await this.#ctx.attachments.readImage(image, signal)
    return { name: image.name || 'attachment', data: Buffer.from(data).toString('base64') }
  }

  async #sendRequest(session, request, signal) {
    const options = { cwd: getProjectDirectory(session), signal, timeout: this.timeoutMs }
    const child = this.#command.spawn(['dsh', 'call'], options)
    child.stdin.end(JSON.stringify(request))
    const [stdout, stderr] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')])
    if (child.exitCode !== 0) throw createExitError(child, stderr)
    return JSON.parse(stdout)
  }
}
