package dev.linnet.storage

internal const val HTTP_TIMEOUT_SECONDS = 30

/** What it throws ends the request, and comes out of [httpGet]. */
internal interface HttpReceiver {
    /** Once, before any of the body. */
    fun begin(status: Int, header: (name: String) -> String?)

    fun receive(bytes: ByteArray, count: Int)
}

/** With the system's own client, which follows redirects. A failure of the network is an `IOException`. */
internal expect suspend fun httpGet(url: String, headers: Map<String, String>, receiver: HttpReceiver)
