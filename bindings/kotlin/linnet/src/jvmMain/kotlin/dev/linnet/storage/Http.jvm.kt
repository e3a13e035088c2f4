package dev.linnet.storage

import dev.linnet.LinnetException
import kotlinx.coroutines.suspendCancellableCoroutine
import java.net.HttpURLConnection
import java.net.URL
import kotlin.concurrent.thread
import kotlin.coroutines.cancellation.CancellationException

// Nothing interrupts a read that has stalled, so a cancel leaves the thread to end by itself.
internal actual suspend fun httpGet(url: String, headers: Map<String, String>, receiver: HttpReceiver) {
    val transfer = Transfer(receiver)
    try {
        suspendCancellableCoroutine<Unit> { caller ->
            thread(isDaemon = true, name = "linnet-download") {
                caller.resumeWith(runCatching { transfer.run(url, headers) })
            }
        }
    } catch (failure: RuntimeException) { // Such as a port out of range, or no permission to use the network.
        throw failure as? CancellationException ?: LinnetException.Io("the download failed: $failure", failure)
    } finally {
        transfer.abandon()
    }
}

private class Transfer(private var receiver: HttpReceiver?) {
    fun run(url: String, headers: Map<String, String>) {
        val connection = URL(url).openConnection() as HttpURLConnection
        connection.connectTimeout = HTTP_TIMEOUT_SECONDS * 1000
        connection.readTimeout = HTTP_TIMEOUT_SECONDS * 1000
        connection.useCaches = false
        headers.forEach(connection::setRequestProperty)
        try {
            val status = connection.responseCode
            deliver { begin(status, connection::getHeaderField) }
            val body = connection.inputStream
            val buffer = ByteArray(1 shl 16)
            for (count in generateSequence { body.read(buffer).takeIf { it >= 0 } }) deliver { receive(buffer, count) }
        } finally {
            connection.disconnect()
        }
    }

    /** Once this returns, the receiver hears no more. */
    @Synchronized
    fun abandon() {
        receiver = null
    }

    @Synchronized
    private fun deliver(news: HttpReceiver.() -> Unit) = (receiver ?: throw CancellationException()).news()
}
