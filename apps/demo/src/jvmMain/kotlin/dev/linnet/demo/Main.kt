package dev.linnet.demo

import androidx.compose.runtime.remember
import androidx.compose.runtime.rememberCoroutineScope
import androidx.compose.ui.unit.dp
import androidx.compose.ui.window.WindowState
import androidx.compose.ui.window.singleWindowApplication
import dev.linnet.EngineOptions
import dev.linnet.LlmEngine
import dev.linnet.ModelSource
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.withContext
import java.awt.FileDialog
import java.awt.Frame
import java.io.File

/** [choose] shows a dialog in one of FileDialog's modes. */
class DesktopHost(private val choose: (mode: Int) -> File?) : Host {
    override suspend fun pickModel(): PickedFile? = withContext(Dispatchers.IO) {
        val file = choose(FileDialog.LOAD) ?: return@withContext null
        if (file.extension == "linnet") {
            PickedFile.Compiled(ModelSource.File(file.path))
        } else {
            PickedFile.Foreign(file.path, file.name.removeSuffix(".gguf"))
        }
    }

    override suspend fun saveEvidence(json: String): Boolean =
        withContext(Dispatchers.IO) { choose(FileDialog.SAVE)?.writeText(json) != null }
}

private fun showDialog(owner: Frame, mode: Int): File? = FileDialog(owner, "Linnet", mode).run {
    if (mode == FileDialog.SAVE) file = "linnet-evidence.json"
    isVisible = true
    files.firstOrNull()
}

fun main() {
    // The user chooses the file, so the demo takes any signer. An app that ships a model should name its key.
    val folder = File(System.getProperty("user.home"), ".linnet-demo").path
    val engine = LlmEngine(EngineOptions(folder, trustAnySigner = true))
    singleWindowApplication(WindowState(width = 420.dp, height = 780.dp), title = "Linnet") {
        val scope = rememberCoroutineScope()
        App(remember { DemoState(engine, DesktopHost { showDialog(window, it) }, scope) })
    }
}
