import assert from 'node:assert/strict'
import { test } from 'node:test'

import { repairStream } from '../../bridge/dsh/stream-repair.js'

const MAX_BLOCK_COUNT = 4

function createChunks(types) {
  const blockChunks = types.flatMap((type, index) => [
    { type: 'block-start', index, blockType: type },
    { type: `${type}-delta`, index, text: `block ${index}` },
    { type: 'block-end', index, block: { type, text: `block ${index}` } },
  ])
  const finish = { type: 'finish', replayState: { response: {}, blocks: types.map((type) => ({ type })) } }
  return [...blockChunks, { type: 'usage' }, finish]
}

function* generateTypeSequences(prefix = []) {
  yield prefix
  if (prefix.length === MAX_BLOCK_COUNT) return
  for (const type of ['text', 'reasoning', 'tool-call']) yield* generateTypeSequences([...prefix, type])
}

test('only leading text that is directly followed by a tool call is relabelled', async () => {
  for (const types of generateTypeSequences()) {
    const textCount = types.findIndex((type) => type !== 'text')
    const expectedTypes = types[textCount] === 'tool-call' ? [...types].fill('reasoning', 0, textCount) : types
    assert.deepEqual(await Array.fromAsync(repairStream(createChunks(types))), createChunks(expectedTypes), `${types}`)
  }
})

test('buffered text is emitted before an error', async () => {
  const chunks = createChunks(['text']).slice(0, 2)
  const received = []
  async function* failAfterChunks() {
    yield* chunks
    throw new Error('connection lost')
  }
  await assert.rejects(async () => {
    for await (const chunk of repairStream(failAfterChunks())) received.push(chunk)
  }, /connection lost/)
  assert.deepEqual(received, chunks)
})
