package dev.linnet

import dev.linnet.bridge.decodeAnswer
import kotlinx.coroutines.flow.filterIsInstance
import kotlinx.coroutines.flow.single
import kotlinx.serialization.DeserializationStrategy
import kotlinx.serialization.serializer

/** The answer as a value. The model is held to the type's schema, so say in words what you want in it. */
public suspend fun <T> LlmEngine.ask(
    type: DeserializationStrategy<T>,
    messages: List<Message>,
    options: GenerateOptions = GenerateOptions(),
): T {
    if (options.format != null || options.stops.isNotEmpty()) {
        throw LinnetException.InvalidArgument("a typed answer takes no other format, and no stop strings")
    }
    val held = options.copy(format = Format.jsonSchema(jsonSchemaOf(type.descriptor).toString()))
    val finished = events(messages, held).filterIsInstance<AnswerEvent.Finished>().single()
    return decodeAnswer(type, finished.messages.last().content)
}

public suspend inline fun <reified T> LlmEngine.ask(
    messages: List<Message>,
    options: GenerateOptions = GenerateOptions(),
): T = ask(serializer<T>(), messages, options)

public suspend inline fun <reified T> LlmEngine.ask(prompt: String, options: GenerateOptions = GenerateOptions()): T =
    ask(serializer<T>(), listOf(Message.user(prompt)), options)
