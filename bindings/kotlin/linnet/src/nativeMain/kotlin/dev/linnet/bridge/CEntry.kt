package dev.linnet.bridge

import dev.linnet.InternalLinnetApi
import kotlinx.cinterop.CFunction
import kotlinx.cinterop.COpaquePointer
import kotlinx.cinterop.CPointer
import kotlinx.cinterop.CValuesRef
import kotlinx.cinterop.StableRef
import kotlinx.cinterop.asStableRef
import kotlinx.cinterop.readBytes
import kotlinx.cinterop.refTo
import kotlinx.cinterop.staticCFunction

/** A function of bridge.h, as cinterop declares it. */
@InternalLinnetApi
public class CEntry(
    private val function: (
        CValuesRef<*>?,
        ULong,
        CPointer<CFunction<(COpaquePointer?, COpaquePointer?, ULong) -> Boolean>>?,
        CValuesRef<*>?,
    ) -> Unit,
) : NativeEntry {
    override fun call(request: ByteArray, listener: Listener) {
        val user = StableRef.create(listener)
        try {
            function(request.refTo(0), request.size.toULong(), staticCFunction(::forward), user.asCPointer())
        } finally {
            user.dispose()
        }
    }
}

private fun forward(user: COpaquePointer?, message: COpaquePointer?, length: ULong): Boolean =
    user!!.asStableRef<Listener>().get().hear(message!!.readBytes(length.toInt()))
