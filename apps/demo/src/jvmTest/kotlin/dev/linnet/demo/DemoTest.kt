package dev.linnet.demo

import androidx.compose.runtime.remember
import androidx.compose.runtime.rememberCoroutineScope
import androidx.compose.ui.graphics.toAwtImage
import androidx.compose.ui.test.DesktopComposeUiTest
import androidx.compose.ui.test.ExperimentalTestApi
import androidx.compose.ui.test.hasText
import androidx.compose.ui.test.isEnabled
import androidx.compose.ui.test.onNodeWithText
import androidx.compose.ui.test.performClick
import androidx.compose.ui.test.performTextInput
import androidx.compose.ui.test.runDesktopComposeUiTest
import dev.linnet.EngineOptions
import dev.linnet.LlmEngine
import dev.linnet.ThermalState
import kotlinx.serialization.json.Json
import java.io.File
import javax.imageio.ImageIO
import kotlin.test.Test
import kotlin.test.assertEquals
import kotlin.test.assertTrue
import kotlin.time.Duration.Companion.seconds

private fun given(name: String): String = System.getenv("LINNET_TEST_$name")

@OptIn(ExperimentalTestApi::class)
class DemoTest {
    private val folder = File(given("SCRATCH"), "demo").apply { deleteRecursively() }
    private val engine = LlmEngine(EngineOptions(folder.path, trustAnySigner = true))
    private var chosen = File(given("GGUF"))
    private lateinit var state: DemoState

    private fun DesktopComposeUiTest.await(text: String, isPart: Boolean = true) = waitUntil(text, 120_000) {
        onAllNodes(hasText(text, isPart) and isEnabled()).fetchSemanticsNodes().isNotEmpty()
    }

    private fun DesktopComposeUiTest.press(text: String) {
        await(text, isPart = false)
        onNodeWithText(text).performClick()
    }

    private fun DesktopComposeUiTest.say(text: String) {
        onNodeWithText("Message").performTextInput(text)
        press("Send")
    }

    private fun DesktopComposeUiTest.photograph(name: String) {
        waitUntil(name, 120_000) { !state.isBusy }
        waitForIdle()
        ImageIO.write(captureToImage().toAwtImage(), "png", File(given("SCREENSHOTS"), "$name.png"))
    }

    @Test
    fun importsChatsStopsOptimisesAndExports() = runDesktopComposeUiTest(390, 700) {
        setContent {
            val scope = rememberCoroutineScope()
            App(remember { DemoState(engine, DesktopHost { chosen }, scope, 10.seconds).also { state = it } })
        }
        press("Import a model")
        await("On this device")
        await("A context of")
        chosen = File(given("MODEL"))
        press("Import a model")
        await("SmolLM2")
        press("NPU")
        await("The npu back end cannot run")
        press("CPU")
        await("cpu", isPart = false)
        photograph("models")

        press("Chat")
        engine.pause() // So that there is time to press it.
        say("Tell me a story.")
        press("Stop")
        waitUntil("the stop", 60_000) { !state.isBusy }
        assertEquals("", state.messages.last().content)
        engine.resume()
        press("New chat")
        say(given("QUESTION"))
        await("Paris")
        photograph("chat")
        await("tokens/s")
        await("${engine.model.value!!.memory.peakBytes shr 20} MiB")

        press("Optimise")
        press("Optimise this model")
        await("After", isPart = false)
        photograph("optimise")
        chosen = folder.resolve("evidence.json")
        press("Export the evidence")
        await("The evidence is saved")
        val evidence = Json.decodeFromString<Optimisation>(chosen.readText())
        assertTrue((evidence.before.samples + evidence.after.samples).count { it.tokensPerSecond > 0 } == 10)
        assertTrue("gates" in evidence.tuning)

        engine.reportThermalState(ThermalState.SERIOUS)
        await("serious")
    }
}
