package dev.linnet

// The engine reads Linux's sensors itself.
internal actual fun watchDevice(engine: LlmEngine) = Unit
