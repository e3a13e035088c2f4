package dev.linnet.bridge

// For compiling the iOS sources where there is no iOS SDK, which cinterop needs. It is never published.
internal actual val runtimeEntry: NativeEntry get() = error("this build only checks that the sources compile")
