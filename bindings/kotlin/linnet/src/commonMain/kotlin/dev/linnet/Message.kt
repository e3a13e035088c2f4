package dev.linnet

import kotlinx.serialization.Serializable
import kotlinx.serialization.json.JsonObject

/** Its texts always stay text: they cannot form a control token. */
@Serializable
public data class Message(
    val role: String,
    val content: String,
    val reasoning: String = "",
    val toolCalls: List<ToolCall> = emptyList(),
    val toolCallId: String = "",
) {
    public companion object {
        public fun system(content: String): Message = Message("system", content)

        public fun user(content: String): Message = Message("user", content)

        public fun assistant(content: String): Message = Message("assistant", content)
    }
}

@Serializable
public data class ToolCall(val id: String, val name: String, val arguments: JsonObject)
