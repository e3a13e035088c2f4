package dev.linnet.storage

import dev.linnet.cinterop.curl.CURLE_OK
import dev.linnet.cinterop.curl.CURLINFO_RESPONSE_CODE
import dev.linnet.cinterop.curl.CURLOPT_CONNECTTIMEOUT
import dev.linnet.cinterop.curl.CURLOPT_FOLLOWLOCATION
import dev.linnet.cinterop.curl.CURLOPT_HTTPHEADER
import dev.linnet.cinterop.curl.CURLOPT_LOW_SPEED_LIMIT
import dev.linnet.cinterop.curl.CURLOPT_LOW_SPEED_TIME
import dev.linnet.cinterop.curl.CURLOPT_NOPROGRESS
import dev.linnet.cinterop.curl.CURLOPT_NOSIGNAL
import dev.linnet.cinterop.curl.CURLOPT_REDIR_PROTOCOLS_STR
import dev.linnet.cinterop.curl.CURLOPT_URL
import dev.linnet.cinterop.curl.CURLOPT_WRITEDATA
import dev.linnet.cinterop.curl.CURLOPT_WRITEFUNCTION
import dev.linnet.cinterop.curl.CURLOPT_XFERINFODATA
import dev.linnet.cinterop.curl.CURLOPT_XFERINFOFUNCTION
import dev.linnet.cinterop.curl.curl_easy_cleanup
import dev.linnet.cinterop.curl.curl_easy_getinfo
import dev.linnet.cinterop.curl.curl_easy_header
import dev.linnet.cinterop.curl.curl_easy_init
import dev.linnet.cinterop.curl.curl_easy_perform
import dev.linnet.cinterop.curl.curl_easy_setopt
import dev.linnet.cinterop.curl.curl_easy_strerror
import dev.linnet.cinterop.curl.curl_header
import dev.linnet.cinterop.curl.curl_slist
import dev.linnet.cinterop.curl.curl_slist_append
import dev.linnet.cinterop.curl.curl_slist_free_all
import kotlinx.cinterop.COpaquePointer
import kotlinx.cinterop.CPointer
import kotlinx.cinterop.LongVar
import kotlinx.cinterop.StableRef
import kotlinx.cinterop.alloc
import kotlinx.cinterop.allocPointerTo
import kotlinx.cinterop.asStableRef
import kotlinx.cinterop.memScoped
import kotlinx.cinterop.pointed
import kotlinx.cinterop.ptr
import kotlinx.cinterop.readBytes
import kotlinx.cinterop.staticCFunction
import kotlinx.cinterop.toKString
import kotlinx.cinterop.value
import kotlinx.coroutines.currentCoroutineContext
import kotlinx.coroutines.ensureActive
import kotlinx.coroutines.isActive
import kotlinx.io.IOException
import kotlin.coroutines.CoroutineContext

// CURLH_HEADER, and the index of the last response.
private const val PLAIN_HEADER = 1u
private const val LAST_RESPONSE = -1

private class Transfer(val curl: COpaquePointer, val receiver: HttpReceiver, val caller: CoroutineContext) {
    var failure: Throwable? = null
    private var hasBegun = false

    fun begin(): Unit = memScoped {
        if (hasBegun) return
        hasBegun = true
        val status = alloc<LongVar>()
        curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, status.ptr)
        receiver.begin(status.value.toInt()) { name ->
            val found = allocPointerTo<curl_header>().apply { value = null }
            curl_easy_header(curl, name, 0u, PLAIN_HEADER, LAST_RESPONSE, found.ptr)
            found.pointed?.value?.toKString()
        }
    }
}

private fun onBody(data: COpaquePointer?, size: ULong, count: ULong, user: COpaquePointer?): ULong {
    val transfer = user!!.asStableRef<Transfer>().get()
    transfer.failure = runCatching {
        transfer.begin()
        val bytes = data!!.readBytes((size * count).toInt())
        transfer.receiver.receive(bytes, bytes.size)
    }.exceptionOrNull()
    return if (transfer.failure == null) size * count else 0u
}

internal actual suspend fun httpGet(url: String, headers: Map<String, String>, receiver: HttpReceiver) {
    val curl = curl_easy_init() ?: throw IOException("libcurl did not start")
    val transfer = Transfer(curl, receiver, currentCoroutineContext())
    val user = StableRef.create(transfer)
    var lines: CPointer<curl_slist>? = null
    for ((name, value) in headers) lines = curl_slist_append(lines, "$name: $value")
    val onTick = staticCFunction { data: COpaquePointer?, _: Long, _: Long, _: Long, _: Long ->
        if (data!!.asStableRef<Transfer>().get().caller.isActive) 0 else 1
    }
    try {
        curl_easy_setopt(curl, CURLOPT_URL, url)
        curl_easy_setopt(curl, CURLOPT_HTTPHEADER, lines)
        curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L)
        curl_easy_setopt(curl, CURLOPT_REDIR_PROTOCOLS_STR, if (url.startsWith("http:")) "http,https" else "https")
        curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L)
        curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, HTTP_TIMEOUT_SECONDS.toLong())
        curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L)
        curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, HTTP_TIMEOUT_SECONDS.toLong())
        curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, staticCFunction(::onBody))
        curl_easy_setopt(curl, CURLOPT_WRITEDATA, user.asCPointer())
        curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L)
        curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, onTick)
        curl_easy_setopt(curl, CURLOPT_XFERINFODATA, user.asCPointer())
        val outcome = curl_easy_perform(curl)
        transfer.caller.ensureActive()
        transfer.failure?.let { throw it }
        if (outcome != CURLE_OK) throw IOException(curl_easy_strerror(outcome)?.toKString())
        transfer.begin()
    } finally {
        curl_easy_cleanup(curl)
        curl_slist_free_all(lines)
        user.dispose()
    }
}
