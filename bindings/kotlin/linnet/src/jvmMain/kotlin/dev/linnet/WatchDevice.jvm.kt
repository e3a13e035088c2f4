package dev.linnet

// The engine reads Linux's sensors itself. Android needs a Context, which linnet-android takes.
internal actual fun watchDevice(engine: LlmEngine) = Unit
