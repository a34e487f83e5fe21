// DeepSeek Harness plugin that gives text-only models image input. The dshv command does all image processing.

import { DEEPSEEK_ACCOUNT_PROVIDER, DEEPSEEK_PROVIDER, VisionAdapter } from './adapter.js'
import { BridgeProcess } from './bridge-process.js'
import { DshvCommand } from './command.js'
import { registerEvidenceHook } from './evidence.js'
import { MAX_STORED_RECORDS, registerHistory } from './history.js'
import { Manifest } from './manifest.js'
import { registerPanelRoute } from './panel-server.js'
import { createVisionTool } from './tool.js'
import { VisionClient } from './vision-client.js'

export const name = 'dshv'
export const inject = ['llm', 'tools', 'attachments', 'sessionProjections']

// Documented in docs/dsh.md.
const DEFAULT_SETTINGS = {
  upstreams: [DEEPSEEK_PROVIDER, DEEPSEEK_ACCOUNT_PROVIDER],
  repairStreams: [],
  maxChars: 8000,
  timeoutSeconds: 120,
  manifestImages: 12,
  restoredRecords: 4,
  startBridge: true,
  bridgeHeadless: false,
}

export function apply(ctx, config) {
  const settings = parseSettings(config)
  const command = new DshvCommand(ctx)
  const bridge = settings.startBridge ? new BridgeProcess(command, settings.bridgeHeadless) : null
  const client = new VisionClient(ctx, command, bridge, settings)
  const getHistory = registerHistory(ctx)
  const manifest = new Manifest(getHistory, settings)
  const adapter = new VisionAdapter(ctx, manifest, settings)

  adapter.register()
  registerEvidenceHook(ctx, { adapter, client, manifest, getHistory })
  ctx.tools.register(createVisionTool(ctx, client, getHistory))
  ctx.inject(['connection'], (webCtx) => registerPanelRoute(webCtx, command))
  ctx.effect(() => {
    bridge?.start()
    return () => bridge?.stop()
  })
}

function parseSettings(config) {
  const settings = { ...DEFAULT_SETTINGS, ...config }
  for (const key of ['upstreams', 'repairStreams']) settings[key] = [settings[key] ?? []].flat()
  for (const [key, max] of Object.entries({ manifestImages: 1000, restoredRecords: MAX_STORED_RECORDS })) {
    if (!Number.isInteger(settings[key]) || settings[key] < 0 || settings[key] > max) {
      throw new RangeError(`dshv: ${key} must be an integer from 0 to ${max}, got ${JSON.stringify(settings[key])}`)
    }
  }
  const unknown = settings.repairStreams.find((provider) => !settings.upstreams.includes(provider))
  if (unknown) throw new RangeError(`dshv: repairStreams names "${unknown}", which is not in upstreams`)
  return settings
}
