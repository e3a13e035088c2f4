package dev.linnet

actual fun environment(name: String): String? = System.getenv(name)
