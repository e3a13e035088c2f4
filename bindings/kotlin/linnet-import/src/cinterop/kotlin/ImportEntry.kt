package dev.linnet.importing

import dev.linnet.bridge.CEntry
import dev.linnet.bridge.NativeEntry
import dev.linnet.cinterop.linnet_kotlin_import.linnet_bridge_import

internal actual val importEntry: NativeEntry = CEntry(::linnet_bridge_import)
