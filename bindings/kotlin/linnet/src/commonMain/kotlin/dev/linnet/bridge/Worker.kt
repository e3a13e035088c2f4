package dev.linnet.bridge

import dev.linnet.InternalLinnetApi
import dev.linnet.LinnetException
import kotlinx.coroutines.CoroutineScope
import kotlinx.coroutines.CoroutineStart
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.IO
import kotlinx.coroutines.SupervisorJob
import kotlinx.coroutines.async
import kotlinx.coroutines.channels.Channel
import kotlinx.coroutines.currentCoroutineContext
import kotlinx.coroutines.ensureActive
import kotlinx.coroutines.launch
import kotlinx.io.IOException
import kotlin.coroutines.cancellation.CancellationException

/** Does an engine's blocking work in the background. [cleanUp] runs after [close], once all of that has ended. */
@InternalLinnetApi
public class Worker internal constructor(cleanUp: () -> Unit) {
    private val job = SupervisorJob()
    private val scope = CoroutineScope(job + Dispatchers.IO)
    private val posted = Channel<() -> Unit>(Channel.UNLIMITED)
    private val closing = CoroutineScope(Dispatchers.IO).launch(start = CoroutineStart.LAZY) {
        job.join()
        cleanUp()
    }

    init {
        // Nobody waits for these. An engine that cannot start says so in the next call that somebody does wait for.
        scope.launch { for (command in posted) runCatching(command) }
    }

    /**
     * Runs [work] after all that was posted, and hands what it reports to [onEvent] in the caller's coroutine. The
     * work never waits for the caller, which may therefore call the engine from [onEvent].
     */
    public suspend fun <E, T> run(onEvent: suspend (E) -> Unit, work: suspend (report: (E) -> Unit) -> T): T {
        val events = Channel<E>(Channel.UNLIMITED)
        val task = scope.async(start = CoroutineStart.LAZY) { work { events.trySend(it) } }
        task.invokeOnCompletion { events.close() }
        post { task.start() }
        try {
            for (event in events) {
                currentCoroutineContext().ensureActive()
                onEvent(event)
            }
            try {
                return task.await()
            } catch (_: CancellationException) {
                currentCoroutineContext().ensureActive()
                throw LinnetException.Closed()
            } catch (failure: IOException) {
                throw LinnetException.Io(failure.message ?: failure.toString(), failure)
            }
        } finally {
            task.cancel()
        }
    }

    public fun onClose(action: () -> Unit) {
        job.invokeOnCompletion { action() }
    }

    internal suspend fun <T> run(work: suspend () -> T): T = run<Unit, T>({}) { work() }

    /** For short calls, which run in order. */
    internal fun post(command: () -> Unit) {
        if (job.isActive) posted.trySend(command)
    }

    internal fun launch(work: suspend () -> Unit) {
        scope.launch { work() }
    }

    internal fun close() {
        job.cancel()
        closing.start()
    }

    internal suspend fun closeAndJoin() {
        close()
        closing.join()
    }
}
