package dev.linnet.demo

import androidx.compose.foundation.layout.Arrangement
import androidx.compose.foundation.layout.Column
import androidx.compose.foundation.layout.FlowRow
import androidx.compose.foundation.layout.Row
import androidx.compose.foundation.layout.padding
import androidx.compose.foundation.rememberScrollState
import androidx.compose.foundation.verticalScroll
import androidx.compose.material3.Button
import androidx.compose.material3.FilterChip
import androidx.compose.material3.MaterialTheme
import androidx.compose.material3.OutlinedButton
import androidx.compose.material3.OutlinedTextField
import androidx.compose.material3.Text
import androidx.compose.runtime.Composable
import androidx.compose.runtime.collectAsState
import androidx.compose.runtime.getValue
import androidx.compose.runtime.mutableStateOf
import androidx.compose.runtime.remember
import androidx.compose.runtime.setValue
import androidx.compose.ui.Alignment
import androidx.compose.ui.Modifier
import androidx.compose.ui.unit.dp
import dev.linnet.Backend

@Composable
fun ModelsScreen(state: DemoState) =
    Column(Modifier.verticalScroll(rememberScrollState()), Arrangement.spacedBy(8.dp)) {
        val loaded by state.engine.model.collectAsState()
        var url by remember { mutableStateOf("") }
        Text(loaded?.name ?: "No model is loaded", style = MaterialTheme.typography.titleLarge)
        Text(
            loaded?.let { "A context of ${it.memory.context} tokens, in at most ${it.memory.peakBytes shr 20} MiB" }
                ?: "Choose a .gguf or a .linnet file. It stays on this device.",
        )
        Button(state::import, enabled = !state.isBusy) { Text("Import a model") }
        Row(horizontalArrangement = Arrangement.spacedBy(8.dp), verticalAlignment = Alignment.CenterVertically) {
            OutlinedTextField(url, {
                url = it
            }, Modifier.weight(1f), label = { Text("Or a .linnet URL") }, singleLine = true)
            OutlinedButton({ state.download(url) }, enabled = !state.isBusy && url.isNotBlank()) { Text("Download") }
        }
        Heading("Back end")
        FlowRow(horizontalArrangement = Arrangement.spacedBy(6.dp)) {
            for (backend in Backend.entries) {
                FilterChip(state.backend == backend, {
                    state.choose(backend)
                }, { Text(backend.name) }, enabled = !state.isBusy)
            }
        }
        if (state.models.isNotEmpty()) Heading("On this device")
        for (model in state.models) {
            val name = model.path.substringAfterLast('/').removeSuffix(".linnet")
            FilterChip(state.source == model, { state.open(model) }, { Text(name) }, enabled = !state.isBusy)
        }
    }

@Composable
private fun Heading(text: String) =
    Text(text, Modifier.padding(top = 16.dp), style = MaterialTheme.typography.titleMedium)
