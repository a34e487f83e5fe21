// Some OpenAI-compatible endpoints emit the planning that precedes a tool call as text instead of as reasoning.

const BLOCK_TYPE_BY_DELTA = { 'text-delta': 'text', 'reasoning-delta': 'reasoning', 'tool-call-delta': 'tool-call' }

/**
 * Relabels the leading text blocks of `chunks` as reasoning if a tool call directly follows them. Leading text is
 * buffered until a block of another type starts or the stream ends, so it is not streamed incrementally.
 */
export async function* repairStream(chunks) {
  const buffer = []
  let relabelledIndexes = null // null while buffering
  try {
    for await (const chunk of chunks) {
      buffer.push(chunk)
      const blockType = getBlockType(chunk)
      if (blockType && blockType !== 'text') {
        const textChunks = blockType === 'tool-call' ? buffer.filter((item) => getBlockType(item) === 'text') : []
        relabelledIndexes ??= new Set(textChunks.map((item) => item.index))
      }
      if (relabelledIndexes) yield* buffer.splice(0).map((item) => relabelChunk(item, relabelledIndexes))
    }
  } catch (error) {
    yield* buffer // DSH keeps the partial text of a failed stream
    throw error
  }
  yield* buffer
}

function getBlockType(chunk) {
  return chunk.blockType ?? chunk.block?.type ?? BLOCK_TYPE_BY_DELTA[chunk.type]
}

function relabelChunk(chunk, indexes) {
  // DSH discards a replay state whose block types differ from those of the message.
  if (chunk.type === 'finish' && Array.isArray(chunk.replayState?.blocks)) {
    const blocks = chunk.replayState.blocks.map((block, index) => (indexes.has(index) ? { type: 'reasoning' } : block))
    return { ...chunk, replayState: { ...chunk.replayState, blocks } }
  }
  if (!indexes.has(chunk.index)) return chunk
  if (chunk.type === 'block-start') return { ...chunk, blockType: 'reasoning' }
  if (chunk.type === 'block-end') return { ...chunk, block: { type: 'reasoning', text: chunk.block.text } }
  return { ...chunk, type: 'reasoning-delta' }
}
