package dev.linnet.demo

import androidx.compose.runtime.getValue
import androidx.compose.runtime.mutableStateListOf
import androidx.compose.runtime.mutableStateOf
import androidx.compose.runtime.setValue
import dev.linnet.AnswerEvent
import dev.linnet.Backend
import dev.linnet.LlmEngine
import dev.linnet.Message
import dev.linnet.ModelOptions
import dev.linnet.ModelSource
import dev.linnet.Overflow
import dev.linnet.Progress
import dev.linnet.importing.importModel
import kotlinx.coroutines.CancellationException
import kotlinx.coroutines.CoroutineScope
import kotlinx.coroutines.Job
import kotlinx.coroutines.launch
import kotlinx.serialization.json.Json
import kotlin.time.Duration
import kotlin.time.DurationUnit
import kotlin.time.TimeSource

enum class Screen { Models, Chat, Optimise }

private val prettyJson = Json { prettyPrint = true }

/** All that the screens show and do. One action runs at a time. */
class DemoState(
    val engine: LlmEngine,
    private val host: Host,
    private val scope: CoroutineScope,
    private val tuningLimit: Duration? = null,
) {
    var screen by mutableStateOf(Screen.Models)
    val messages = mutableStateListOf<Message>()
    var models by mutableStateOf(emptyList<ModelSource.File>())
        private set
    var source by mutableStateOf<ModelSource?>(null)
        private set
    var backend by mutableStateOf(Backend.AUTO)
        private set
    var progress by mutableStateOf<Progress?>(null)
        private set
    var notice by mutableStateOf<String?>(null)
        private set
    var tokensPerSecond by mutableStateOf<Double?>(null)
        private set
    var optimisation by mutableStateOf<Optimisation?>(null)
        private set
    private var action by mutableStateOf<Job?>(null)

    val isBusy: Boolean get() = action != null

    fun listModels() = act { models = engine.installedModels() }

    fun stop() {
        action?.cancel()
    }

    fun import() = act {
        when (val picked = host.pickModel() ?: return@act) {
            is PickedFile.Compiled -> load(picked.source)
            is PickedFile.Foreign -> try {
                add(engine.importModel(picked.path, picked.name) { progress = it })
            } finally {
                picked.release()
            }
        }
    }

    fun download(url: String) = act { add(engine.install(url.trim()) { progress = it }) }

    fun open(model: ModelSource) = act { load(model) }

    fun choose(wanted: Backend) = act {
        backend = wanted
        source?.let { load(it) }
    }

    fun send(text: String) = act {
        val asked = messages.toList() + Message.user(text)
        messages += listOf(asked.last(), Message.assistant(""))
        var pieces = 0
        val since = lazy(TimeSource.Monotonic::markNow)
        engine.events(asked).collect { event ->
            if (event is AnswerEvent.Text) {
                messages[messages.lastIndex] = Message.assistant(messages.last().content + event.text)
                val seconds = since.value.elapsedNow().toDouble(DurationUnit.SECONDS)
                if (pieces++ > 3) tokensPerSecond = (pieces - 1) / seconds // A piece is nearly always one token.
            } else if (event is AnswerEvent.Finished) {
                tokensPerSecond = event.stats.tokensPerSecond
                if (event.stats.capped) notice = "The answer was cut short, as the device is hot."
            }
        }
    }

    fun optimise() = act { optimisation = engine.optimise(tuningLimit) { progress = it } }

    fun export() = act {
        if (host.saveEvidence(prettyJson.encodeToString(optimisation))) {
            notice =
                "The evidence is saved."
        }
    }

    private suspend fun add(model: ModelSource.File) {
        models = engine.installedModels()
        load(model)
    }

    private suspend fun load(model: ModelSource) {
        progress = Progress("loading", 0, 0)
        optimisation = null
        tokensPerSecond = null
        if (model != source) messages.clear()
        source = model
        engine.loadModel(model, ModelOptions(overflow = Overflow.ROLL, backend = backend))
    }

    private fun act(work: suspend () -> Unit) {
        if (isBusy) return
        notice = null
        val job = scope.launch {
            try {
                work()
            } catch (failure: Exception) {
                if (failure !is CancellationException) notice = failure.message?.replaceFirstChar(Char::uppercase)
            }
        }
        action = job
        job.invokeOnCompletion {
            progress = null
            action = null
        }
    }
}
