package dev.linnet.bridge

internal object RuntimeJni : NativeEntry {
    external override fun call(request: ByteArray, listener: Listener)
}

internal actual val runtimeEntry: NativeEntry by lazy { RuntimeJni.also { loadLibrary("linnet_kotlin_jni") } }
