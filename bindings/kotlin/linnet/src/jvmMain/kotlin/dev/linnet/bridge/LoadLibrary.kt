package dev.linnet.bridge

import dev.linnet.InternalLinnetApi
import dev.linnet.LinnetException
import java.nio.file.Files

/** From the jar, if that has one for this system. Otherwise from the APK or `java.library.path`. */
@InternalLinnetApi
public fun loadLibrary(name: String) {
    val system = System.getProperty("os.name").lowercase().replace(" ", "") + "-" + System.getProperty("os.arch")
    val file = System.mapLibraryName(name)
    val isAndroid = System.getProperty("java.vm.name") == "Dalvik"
    val carried = if (isAndroid) null else Listener::class.java.getResourceAsStream("/dev/linnet/native/$system/$file")
    try {
        if (carried == null) return System.loadLibrary(name)
        // The folder is this user's alone, so nobody can swap the file before it is loaded.
        val folder = Files.createTempDirectory("linnet").toFile()
        try {
            carried.use { Files.copy(it, folder.resolve(file).toPath()) }
            System.load(folder.resolve(file).path)
        } finally {
            folder.deleteRecursively()
        }
    } catch (failure: UnsatisfiedLinkError) {
        throw LinnetException.Unsupported("cannot load $file for $system: ${failure.message}", failure)
    }
}
