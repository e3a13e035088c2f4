package dev.linnet.demo

import android.net.Uri
import android.os.Bundle
import android.provider.OpenableColumns
import android.view.WindowManager
import androidx.activity.ComponentActivity
import androidx.activity.compose.setContent
import androidx.activity.result.contract.ActivityResultContracts
import dev.linnet.EngineOptions
import dev.linnet.android.createLlmEngine
import dev.linnet.android.modelDocument
import kotlinx.coroutines.CompletableDeferred
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.MainScope
import kotlinx.coroutines.cancel
import kotlinx.coroutines.withContext
import java.io.File

// The manifest keeps it from being made again on rotation, so it can own the engine.
class MainActivity :
    ComponentActivity(),
    Host {
    private val scope = MainScope()

    // The user chooses the file, so the demo takes any signer. An app that ships a model should name its key.
    private val engine by lazy { createLlmEngine(EngineOptions(trustAnySigner = true)) }
    private var chosen = CompletableDeferred<Uri?>()
    private val opener = registerForActivityResult(ActivityResultContracts.OpenDocument()) { chosen.complete(it) }
    private val creator =
        registerForActivityResult(ActivityResultContracts.CreateDocument("application/json")) { chosen.complete(it) }

    override fun onCreate(savedInstanceState: Bundle?) {
        super.onCreate(savedInstanceState)
        window.addFlags(WindowManager.LayoutParams.FLAG_KEEP_SCREEN_ON)
        val state = DemoState(engine, this, scope)
        setContent { App(state) }
    }

    override fun onDestroy() {
        scope.cancel()
        engine.close()
        super.onDestroy()
    }

    override suspend fun pickModel(): PickedFile? {
        val uri = choose { opener.launch(arrayOf("*/*")) } ?: return null
        return withContext(Dispatchers.IO) {
            val name = contentResolver.query(uri, arrayOf(OpenableColumns.DISPLAY_NAME), null, null, null)
                ?.use { if (it.moveToFirst()) it.getString(0) else null } ?: "model"
            if (name.endsWith(".linnet")) return@withContext PickedFile.Compiled(modelDocument(uri))
            val copy = File(cacheDir, "picked.gguf") // The compiler needs a path.
            checkNotNull(contentResolver.openInputStream(uri)).use { input -> copy.outputStream().use(input::copyTo) }
            PickedFile.Foreign(copy.path, name.removeSuffix(".gguf")) { copy.delete() }
        }
    }

    override suspend fun saveEvidence(json: String): Boolean {
        val uri = choose { creator.launch("linnet-evidence.json") } ?: return false
        withContext(Dispatchers.IO) {
            checkNotNull(contentResolver.openOutputStream(uri, "wt")).use { it.write(json.toByteArray()) }
        }
        return true
    }

    private suspend fun choose(launch: () -> Unit): Uri? {
        chosen = CompletableDeferred()
        launch()
        return chosen.await()
    }
}
