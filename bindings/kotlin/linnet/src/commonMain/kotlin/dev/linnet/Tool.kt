package dev.linnet

import dev.linnet.bridge.decodeAnswer
import kotlinx.serialization.DeserializationStrategy
import kotlinx.serialization.json.JsonObject
import kotlinx.serialization.serializer

/**
 * A function that the model may call. Its arguments will meet [parameters], a JSON Schema. [run] is called in the
 * coroutine that collects the answer, and the model reads what it returns. What it throws ends the answer.
 */
public class Tool(
    public val name: String,
    public val description: String,
    public val parameters: JsonObject,
    public val run: suspend (arguments: JsonObject) -> String,
)

public fun <T> tool(
    name: String,
    description: String,
    arguments: DeserializationStrategy<T>,
    run: suspend (T) -> String,
): Tool = Tool(name, description, jsonSchemaOf(arguments.descriptor)) { run(decodeAnswer(arguments, it.toString())) }

/** A tool whose arguments are a `@Serializable` class. */
public inline fun <reified T> tool(name: String, description: String, noinline run: suspend (T) -> String): Tool =
    tool(name, description, serializer<T>(), run)

/** For the first turn of an answer. After a tool's result the model is free to answer. */
public abstract class ToolChoice internal constructor() {
    public data object Auto : ToolChoice()

    public data object None : ToolChoice()

    public data object Required : ToolChoice()

    public data class Named(val name: String) : ToolChoice()
}
