package dev.linnet.storage

import dev.linnet.bridge.interruptible
import kotlinx.coroutines.currentCoroutineContext
import kotlinx.coroutines.ensureActive
import java.net.HttpURLConnection
import java.net.URL

internal actual suspend fun httpGet(url: String, headers: Map<String, String>, receiver: HttpReceiver) {
    val caller = currentCoroutineContext()
    val connection = URL(url).openConnection() as HttpURLConnection
    connection.connectTimeout = HTTP_TIMEOUT_SECONDS * 1000
    connection.readTimeout = HTTP_TIMEOUT_SECONDS * 1000
    connection.useCaches = false
    headers.forEach(connection::setRequestProperty)
    try {
        interruptible(connection::disconnect) {
            receiver.begin(connection.responseCode, connection::getHeaderField)
            val body = connection.inputStream
            val buffer = ByteArray(1 shl 16)
            for (count in generateSequence { body.read(buffer).takeIf { it >= 0 } }) {
                caller.ensureActive()
                receiver.receive(buffer, count)
            }
        }
    } finally {
        connection.disconnect()
    }
}
