import dev.linnet.EngineOptions
import dev.linnet.GenerateOptions
import dev.linnet.LlmEngine
import dev.linnet.PublicKey
import dev.linnet.ask
import kotlinx.serialization.Serializable

@Serializable
data class Person(val name: String, val age: Int)

suspend fun main(arguments: Array<String>) {
    val (path, signer) = arguments
    val options = GenerateOptions(temperature = 0f, maxTokens = 24)
    LlmEngine(EngineOptions(trustedKeys = listOf(PublicKey(signer)))).use { engine ->
        engine.loadModel(path)
        engine.generate("What is the capital of France?", options).collect(::print)
        println()
        println(engine.ask<Person>("Alice is 31 years old. Give her name and age as JSON.", options))
    }
}
