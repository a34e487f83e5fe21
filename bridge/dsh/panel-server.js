// Server side of the panel button: starts `dshv serve` for the session's project, and returns its URL to the page.

import { getProjectDirectory } from './command.js'

export function registerPanelRoute(ctx, command) {
  const servers = new Map() // by project directory

  function startServer(directory) {
    const server = command.spawnServer(['serve', '--port', '0'], directory)
    server.child.once('close', () => servers.delete(directory))
    return server
  }

  async function getPanelUrl(payload) {
    try {
      const directory = getProjectDirectory(ctx.get('sessions')?.get(payload?.sessionId))
      if (!servers.has(directory)) servers.set(directory, startServer(directory))
      return { ok: true, value: { url: await servers.get(directory).firstLine } }
    } catch (error) {
      return { ok: false, error: { code: 'internal', message: error.message, details: {} } }
    }
  }

  // The URL contains the panel's token. Unlike `webServer` routes, these require DSH's authentication.
  if (ctx.connection.fetch) {
    const fetch = async (request) => Response.json(await getPanelUrl(await request.json()))
    ctx.connection.fetch.register({ path: '/api/dshv', methods: ['POST'], requestBody: 'buffered', fetch })
  } else {
    const handleRpc = (_endpoint, payload) => getPanelUrl(payload)
    ctx.connection.rpc.handle('/dshv', handleRpc, { authority: 'loopback' }) // DSH 0.1.0
  }

  ctx.effect(() => {
    const stopServers = () => servers.forEach(({ child }) => child.kill())
    process.once('exit', stopServers)
    return () => {
      process.off('exit', stopServers)
      stopServers()
    }
  })
}
