// Tells turnd of OpenCode's prompts, tool calls and dialogs. It never throws, and never waits long.
// turnd writes this file, with the line above that defines COMMAND. Edits to it do not last.
import { spawnSync } from "node:child_process"

const EVENTS = /^(session\.(created|updated|idle|error|compacted|deleted)|permission\.(asked|replied))$/
const LONGEST_TEXT = 1 << 20
const MOST_SESSIONS = 4096

export const Turnd = async ({ directory }) => {
  const parents = new Map()
  const titles = new Map()
  const responses = new Map() // The model's, since each session was last idle.

  const remember = (map, key, value) => {
    map.set(key, value)
    if (map.size > MOST_SESSIONS) map.delete(map.keys().next().value)
  }

  const rootOf = (session) => {
    for (let depth = 0; parents.has(session) && depth < 100; depth++) session = parents.get(session)
    return session
  }

  // Synchronous, because OpenCode does not await events: they would overtake each other, or be lost at exit.
  const send = (session, payload) => {
    const input = JSON.stringify({ ...payload, root: rootOf(session), cwd: directory }, (_, value) =>
      typeof value === "string" && value.length > LONGEST_TEXT ? undefined : value,
    )
    const options = { input, timeout: 2000, killSignal: "SIGKILL", stdio: ["pipe", "pipe", "ignore"] }
    return JSON.parse(String(spawnSync(COMMAND[0], COMMAND.slice(1), options).stdout) || "{}")
  }

  const onMessage = (input, { parts }) => {
    const words = parts.map(({ text, prompt, synthetic }) => (synthetic ? { synthetic } : { text, prompt }))
    const { note } = send(input.sessionID, { hook: "chat.message", input, output: { parts: words } })
    if (!note) return
    const { id, sessionID, messageID } = parts.at(-1)
    parts.push({ id: `${id}n`, sessionID, messageID, type: "text", text: note, synthetic: true })
  }

  const beforeTool = (input, { args }) => {
    // A subagent that is called back may have been created in an earlier run.
    if (input.tool === "task" && args?.task_id && args.task_id !== rootOf(input.sessionID)) {
      remember(parents, args.task_id, input.sessionID)
    }
    send(input.sessionID, { hook: "tool.execute.before", input, output: { args } })
  }

  const gatherResponse = ({ id, role, sessionID, modelID, tokens, time, summary }) => {
    if (role !== "assistant") return
    remember(responses, id, { ...responses.get(id), id, sessionID, modelID, tokens, summary, created: time.created })
  }

  const takeResponses = (session) => {
    const taken = [...responses.values()].filter(({ sessionID }) => sessionID === session)
    for (const { id } of taken) responses.delete(id)
    return taken
  }

  const onEvent = ({ event: { type, properties } }) => {
    const { info, part } = properties
    if (type === "message.updated") gatherResponse(info)
    const response = part?.type === "text" && responses.get(part.messageID)
    if (response && !response.summary && part.text) response.text = part.text
    // No hook fires for a call that fails.
    if (type === "message.part.updated" && part.type === "tool" && part.state.status === "error") {
      const input = { tool: part.tool, sessionID: part.sessionID, callID: part.callID, args: part.state.input }
      send(part.sessionID, { hook: "tool.execute.failed", input })
    }
    if (!EVENTS.test(type)) return
    if (info?.parentID) remember(parents, info.id, info.parentID)
    if (type === "session.updated" && titles.get(info.id) === info.title) return
    if (info) remember(titles, info.id, info.title)
    const session = properties.sessionID ?? info?.id
    send(session, { type, properties, responses: type === "session.idle" ? takeResponses(session) : undefined })
  }

  // An exception would fail the user's prompt or tool call.
  const harmless = (handler) => async (input, output) => {
    try {
      handler(input, output)
    } catch {}
  }

  return {
    "chat.message": harmless(onMessage),
    "tool.execute.before": harmless(beforeTool),
    "tool.execute.after": harmless((input, output) =>
      send(input.sessionID, { hook: "tool.execute.after", input, exit: output?.metadata?.exit }),
    ),
    event: harmless(onEvent),
  }
}
