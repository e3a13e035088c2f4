package dev.linnet.demo

import dev.linnet.ModelSource

sealed interface PickedFile {
    class Compiled(val source: ModelSource) : PickedFile

    /** A GGUF file. [release] is called once it has been imported. */
    class Foreign(val path: String, val name: String, val release: () -> Unit = {}) : PickedFile
}

/** What differs between the desktop and Android. */
interface Host {
    /** Null if the user backs out. */
    suspend fun pickModel(): PickedFile?

    /** False if the user backs out. */
    suspend fun saveEvidence(json: String): Boolean
}
