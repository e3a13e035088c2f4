package dev.linnet.importing

import dev.linnet.bridge.Listener
import dev.linnet.bridge.NativeEntry
import dev.linnet.bridge.loadLibrary

internal object ImportJni : NativeEntry {
    external override fun call(request: ByteArray, listener: Listener)
}

internal actual val importEntry: NativeEntry by lazy { ImportJni.also { loadLibrary("linnet_kotlin_import_jni") } }
