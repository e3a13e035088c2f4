package dev.linnet.storage

import kotlinx.cinterop.readBytes
import kotlinx.coroutines.CompletableDeferred
import kotlinx.coroutines.NonCancellable
import kotlinx.coroutines.withContext
import kotlinx.io.IOException
import platform.Foundation.NSData
import platform.Foundation.NSError
import platform.Foundation.NSHTTPURLResponse
import platform.Foundation.NSMutableURLRequest
import platform.Foundation.NSURL
import platform.Foundation.NSURLResponse
import platform.Foundation.NSURLSession
import platform.Foundation.NSURLSessionConfiguration
import platform.Foundation.NSURLSessionDataDelegateProtocol
import platform.Foundation.NSURLSessionDataTask
import platform.Foundation.NSURLSessionResponseAllow
import platform.Foundation.NSURLSessionResponseDisposition
import platform.Foundation.NSURLSessionTask
import platform.Foundation.setValue
import platform.darwin.NSObject

// Its methods are called one at a time, on the session's own queue.
private class Delegate(private val receiver: HttpReceiver) :
    NSObject(),
    NSURLSessionDataDelegateProtocol {
    val ended = CompletableDeferred<Throwable?>()
    private var failure: Throwable? = null

    override fun URLSession(
        session: NSURLSession,
        dataTask: NSURLSessionDataTask,
        didReceiveResponse: NSURLResponse,
        completionHandler: (NSURLSessionResponseDisposition) -> Unit,
    ) {
        guard(dataTask) {
            val response = didReceiveResponse as NSHTTPURLResponse
            receiver.begin(response.statusCode.toInt()) { response.valueForHTTPHeaderField(it) }
        }
        completionHandler(NSURLSessionResponseAllow)
    }

    override fun URLSession(session: NSURLSession, dataTask: NSURLSessionDataTask, didReceiveData: NSData) =
        guard(dataTask) {
            val count = didReceiveData.length.toInt()
            didReceiveData.bytes?.let { receiver.receive(it.readBytes(count), count) }
        }

    override fun URLSession(session: NSURLSession, task: NSURLSessionTask, didCompleteWithError: NSError?) {
        ended.complete(failure ?: didCompleteWithError?.let { IOException(it.localizedDescription) })
    }

    private fun guard(task: NSURLSessionTask, step: () -> Unit) {
        if (failure == null) failure = runCatching(step).exceptionOrNull()
        if (failure != null) task.cancel()
    }
}

internal actual suspend fun httpGet(url: String, headers: Map<String, String>, receiver: HttpReceiver) {
    val request = NSMutableURLRequest(uRL = NSURL.URLWithString(url) ?: throw IOException("the URL is malformed"))
    for ((name, value) in headers) request.setValue(value, forHTTPHeaderField = name)
    val configuration = NSURLSessionConfiguration.ephemeralSessionConfiguration
    configuration.timeoutIntervalForRequest = HTTP_TIMEOUT_SECONDS.toDouble()
    val delegate = Delegate(receiver)
    val session = NSURLSession.sessionWithConfiguration(configuration, delegate, null)
    try {
        session.dataTaskWithRequest(request).resume()
        delegate.ended.await()?.let { throw it }
    } finally {
        session.invalidateAndCancel()
        withContext(NonCancellable) { delegate.ended.join() } // The receiver must hear nothing after this returns.
    }
}
