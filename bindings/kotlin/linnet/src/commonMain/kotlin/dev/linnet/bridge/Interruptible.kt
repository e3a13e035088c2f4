package dev.linnet.bridge

import kotlinx.coroutines.CoroutineStart
import kotlinx.coroutines.NonCancellable
import kotlinx.coroutines.awaitCancellation
import kotlinx.coroutines.coroutineScope
import kotlinx.coroutines.delay
import kotlinx.coroutines.flow.MutableStateFlow
import kotlinx.coroutines.launch
import kotlinx.coroutines.withContext
import kotlin.time.Duration.Companion.milliseconds

/**
 * Runs blocking [work]. If the coroutine is cancelled, [interrupt] is called from another thread until the work ends:
 * once would be lost on work that has not quite begun.
 */
internal suspend fun <T> interruptible(interrupt: () -> Unit, work: () -> T): T = coroutineScope {
    val isOver = MutableStateFlow(false)
    val watcher = launch(start = CoroutineStart.UNDISPATCHED) {
        try {
            awaitCancellation()
        } finally {
            withContext(NonCancellable) {
                while (!isOver.value) {
                    interrupt()
                    delay(10.milliseconds)
                }
            }
        }
    }
    try {
        work()
    } finally {
        isOver.value = true
        watcher.cancel()
    }
}
