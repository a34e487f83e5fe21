// Browser side of the panel button: shows the panel in a dialog in the session's page. DSH loads this file unbundled.

window.__ModuleLoader__.load({
  id: 'dshv-dsh-plugin',
  factory(require) {
    const { createElement } = require('react')
    const SLOT = 'conversation.session.header.actions'
    const BORDER = '1px solid color-mix(in srgb, currentColor 25%, transparent)'
    const BUTTON_STYLE = {
      padding: '2px 10px',
      border: BORDER,
      borderRadius: 12,
      background: 'none',
      color: 'inherit',
      font: 'inherit',
      fontSize: 12,
      cursor: 'pointer',
    }
    const DIALOG_STYLE = {
      width: 'min(1440px, 96vw)',
      height: '92dvh',
      maxWidth: 'none',
      maxHeight: 'none',
      margin: 'auto',
      padding: '0',
      border: BORDER,
      borderRadius: '14px',
      boxShadow: '0 16px 64px #0006',
      overflow: 'hidden',
    }

    const isChinese = () => document.documentElement.lang.startsWith('zh')
    const getLabel = () => (isChinese() ? '视觉面板' : 'Vision panel')

    function createDialog(panelUrl) {
      const url = new URL(panelUrl)
      url.searchParams.set('embed', location.origin)
      url.searchParams.set('lang', isChinese() ? 'zh' : 'en')
      const frame = Object.assign(document.createElement('iframe'), { src: url, title: getLabel(), allow: 'clipboard-write' })
      Object.assign(frame.style, { display: 'block', width: '100%', height: '100%', border: '0' })
      const dialog = Object.assign(document.createElement('dialog'), { ariaLabel: getLabel() })
      Object.assign(dialog.style, DIALOG_STYLE)
      dialog.append(frame)
      dialog.addEventListener('click', () => dialog.close()) // only the backdrop is outside the frame
      window.addEventListener('message', ({ source, data }) => {
        if (source === frame.contentWindow && data === 'dshv:close') dialog.close()
      })
      return document.body.appendChild(dialog)
    }

    function apply(ctx) {
      const dialogs = new Map() // by panel URL; a closed dialog keeps its images and results

      async function fetchPanelUrl(payload) {
        const headers = { 'content-type': 'application/json' }
        const response = await fetch('api/dshv', { method: 'POST', headers, body: JSON.stringify(payload) })
        if (!response.ok && response.status !== 404) throw new Error(`DSH responded with HTTP ${response.status}`)
        // DSH 0.1.0 has no fetch routes.
        const result = await (response.ok ? response.json() : ctx.connection.rpc.call('/dshv', 'panel', payload))
        if (!result.ok) throw new Error(result.error.message)
        return result.value.url
      }

      async function openPanel(sessionId) {
        try {
          const url = await fetchPanelUrl({ sessionId })
          if (!dialogs.has(url)) dialogs.set(url, createDialog(url))
          dialogs.get(url).showModal()
          dialogs.get(url).firstChild.focus() // so that a paste goes to the panel
        } catch (error) {
          window.alert(`dshv: ${error.message}`)
        }
      }

      function PanelButton({ sessionId }) {
        const props = { type: 'button', style: BUTTON_STYLE, onClick: () => openPanel(sessionId) }
        return createElement('button', props, getLabel())
      }

      ctx.slots.inject(SLOT, () => ctx.slots.register({ name: SLOT, id: 'dshv', order: 50 }, PanelButton))
    }

    return { inject: ['slots', 'connection'], apply }
  },
})
