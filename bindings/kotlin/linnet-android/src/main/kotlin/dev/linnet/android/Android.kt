package dev.linnet.android

import android.app.Application
import android.content.Context
import android.content.res.AssetFileDescriptor
import android.net.Uri
import dev.linnet.EngineOptions
import dev.linnet.LinnetException
import dev.linnet.LlmEngine
import dev.linnet.ModelSource
import dev.linnet.OpenDescriptor
import java.io.File
import java.io.FileNotFoundException

/**
 * An engine that hears of heat, memory pressure and the app's leaving the screen, until it is closed. Its folder is
 * by default in the app's private storage, and is not backed up.
 */
public fun Context.createLlmEngine(options: EngineOptions = EngineOptions()): LlmEngine {
    val app = applicationContext as Application
    // This is noBackupFilesDir, whose getter would touch the disk on the caller's thread.
    val folder = options.folder ?: File(app.applicationInfo.dataDir, "no_backup/linnet").path
    val engine = LlmEngine(options.copy(folder = folder))
    for (watch in listOf(LifecycleWatch(app, engine), HeatWatch(app, engine))) engine.worker.onClose(watch::close)
    return engine
}

/** It is mapped in place, so it must be stored whole: `androidResources { noCompress += "linnet" }`. */
public fun Context.modelAsset(name: String): ModelSource {
    val app = applicationContext
    return sourceOf("the asset $name") { app.assets.openFd(name) }
}

/** What a document picker gave. It is mapped in place, so its provider must have it as a file. */
public fun Context.modelDocument(uri: Uri): ModelSource {
    val app = applicationContext
    return sourceOf(uri.toString()) { app.contentResolver.openAssetFileDescriptor(uri, "r") }
}

private fun sourceOf(what: String, open: () -> AssetFileDescriptor?) = ModelSource.Descriptor {
    val file = try {
        open() ?: throw LinnetException.Io("the provider of $what has crashed")
    } catch (absence: FileNotFoundException) {
        throw LinnetException.NotFound("cannot open $what: ${absence.message}")
    } catch (refusal: SecurityException) {
        throw LinnetException.Io("the app may not read $what: ${refusal.message}", refusal)
    }
    OpenDescriptor(file.parcelFileDescriptor.fd, file.startOffset, file.declaredLength.coerceAtLeast(0), file::close)
}
