// Supervises `dshv bridge autostart`, which exits immediately unless the user has logged in to Doubao.

import { homedir } from 'node:os'

export class BridgeProcess {
  #command
  #args
  #child = null
  #startup = Promise.resolve()

  constructor(command, isHeadless) {
    this.#command = command
    this.#args = ['bridge', 'autostart', ...(isHeadless ? ['--headless'] : [])]
  }

  /** Spawns the process unless it is running. Resolves when it is ready or has exited: to an Error if it failed. */
  start() {
    if (!this.#child) this.#startup = this.#spawn().catch((error) => error)
    return this.#startup
  }

  waitForStartup() {
    return this.#startup
  }

  /** At the end of its stdin, the process closes the browser and exits. The same happens if DSH is killed. */
  stop() {
    this.#child?.stdin.end()
  }

  async #spawn() {
    const { child, firstLine } = this.#command.spawnServer(this.#args, homedir())
    this.#child = child
    child.once('close', () => (this.#child = null))
    await firstLine
    for (const handle of [child, child.stdin, child.stdout, child.stderr]) handle.unref() // DSH may exit while it runs
  }
}
