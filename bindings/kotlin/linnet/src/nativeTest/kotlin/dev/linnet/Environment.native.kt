package dev.linnet

import kotlinx.cinterop.toKString
import platform.posix.getenv

actual fun environment(name: String): String? = getenv(name)?.toKString()
