package dev.linnet.bridge

import dev.linnet.cinterop.linnet_kotlin.linnet_bridge_run

internal actual val runtimeEntry: NativeEntry = CEntry(::linnet_bridge_run)
