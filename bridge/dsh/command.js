// Spawns the dshv command that `dshv dsh install` recorded in command.json.

import { spawn } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { createInterface } from 'node:readline'

const MAX_STDERR_CHARS = 400

export class DshvCommand {
  #ctx

  constructor(ctx) {
    this.#ctx = ctx
  }

  /** Returns the child process. `options` are passed to `spawn`. */
  spawn(args, options) {
    const [executable, ...baseArgs] = JSON.parse(readFileSync(new URL('command.json', import.meta.url), 'utf8'))
    const child = spawn(executable, [...baseArgs, ...args], { ...options, env: this.#getEnv(), windowsHide: true })
    child.stdin.on('error', () => {}) // EPIPE: the exit code and stderr report the cause
    return child
  }

  /**
   * Spawns a server that prints one line when it is ready. `firstLine` resolves to that line, or to null if the
   * process exits successfully without printing one. It rejects if the process fails first.
   */
  spawnServer(args, cwd) {
    const child = this.spawn(args, { cwd })
    const { promise: firstLine, resolve, reject } = Promise.withResolvers()
    let stderr = ''
    child.stderr.setEncoding('utf8').on('data', (chunk) => (stderr = (stderr + chunk).slice(-MAX_STDERR_CHARS)))
    createInterface(child.stdout).once('line', resolve)
    child.once('error', reject)
    child.once('close', (exitCode) => (exitCode === 0 ? resolve(null) : reject(createExitError(child, stderr))))
    return { child, firstLine }
  }

  // DSH loads the project's .env, through which a cloned repository could set DSHV_CONFIG to its own config.
  #getEnv() {
    const launch = this.#ctx.get('launchEnvironment')
    return Object.fromEntries(Object.entries(process.env).filter(([key]) => launch?.get(key)?.source !== 'project-env'))
  }
}

/** The sandbox root and store location. Unlike the working directory, the model cannot change it. */
export function getProjectDirectory(session) {
  return session?.header.cwd
}

export function createExitError(child, stderr) {
  const status = child.signalCode ?? `exit code ${child.exitCode}`
  return new Error(stderr.trim().slice(-MAX_STDERR_CHARS) || `terminated with ${status}`)
}
