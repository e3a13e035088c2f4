package dev.linnet.demo

import androidx.compose.foundation.isSystemInDarkTheme
import androidx.compose.foundation.layout.Arrangement
import androidx.compose.foundation.layout.Box
import androidx.compose.foundation.layout.Column
import androidx.compose.foundation.layout.Row
import androidx.compose.foundation.layout.fillMaxSize
import androidx.compose.foundation.layout.fillMaxWidth
import androidx.compose.foundation.layout.padding
import androidx.compose.foundation.layout.safeDrawingPadding
import androidx.compose.material3.HorizontalDivider
import androidx.compose.material3.LinearProgressIndicator
import androidx.compose.material3.MaterialTheme
import androidx.compose.material3.Surface
import androidx.compose.material3.Tab
import androidx.compose.material3.TabRow
import androidx.compose.material3.Text
import androidx.compose.material3.TextButton
import androidx.compose.material3.darkColorScheme
import androidx.compose.material3.lightColorScheme
import androidx.compose.runtime.Composable
import androidx.compose.runtime.LaunchedEffect
import androidx.compose.runtime.collectAsState
import androidx.compose.runtime.getValue
import androidx.compose.runtime.produceState
import androidx.compose.ui.Alignment
import androidx.compose.ui.Modifier
import androidx.compose.ui.unit.dp
import dev.linnet.MemoryBudget
import kotlin.math.roundToInt

@Composable
fun App(state: DemoState) {
    LaunchedEffect(state) { state.listModels() }
    MaterialTheme(if (isSystemInDarkTheme()) darkColorScheme() else lightColorScheme()) {
        Surface(Modifier.fillMaxSize()) {
            Column(Modifier.safeDrawingPadding()) {
                TabRow(state.screen.ordinal) {
                    for (screen in Screen.entries) {
                        Tab(state.screen == screen, { state.screen = screen }, text = { Text(screen.name) })
                    }
                }
                Box(Modifier.weight(1f).padding(16.dp)) {
                    when (state.screen) {
                        Screen.Models -> ModelsScreen(state)
                        Screen.Chat -> ChatScreen(state)
                        Screen.Optimise -> OptimiseScreen(state)
                    }
                }
                Activity(state)
                HorizontalDivider()
                Gauges(state)
            }
        }
    }
}

@Composable
private fun Activity(state: DemoState) {
    state.notice?.let { Text(it, Modifier.padding(16.dp, 8.dp), MaterialTheme.colorScheme.tertiary) }
    val progress = state.progress ?: return
    Row(Modifier.padding(horizontal = 16.dp), Arrangement.spacedBy(12.dp), Alignment.CenterVertically) {
        Text(progress.stage.replaceFirstChar(Char::uppercase))
        LinearProgressIndicator({ progress.fraction ?: 0f }, Modifier.weight(1f))
        TextButton(state::stop) { Text("Cancel") }
    }
}

@Composable
private fun Gauges(state: DemoState) {
    val heat by state.engine.thermalState.collectAsState()
    val model by state.engine.model.collectAsState()
    val memory by produceState<MemoryBudget?>(null, model, state.isBusy) { value = state.engine.memoryBudget() }
    Row(Modifier.fillMaxWidth().padding(16.dp, 8.dp), Arrangement.SpaceBetween) {
        Gauge("Rate", state.tokensPerSecond?.let { "${it.roundToInt()} tokens/s" })
        Gauge("Memory", memory?.let { "${it.usedBytes shr 20} MiB" })
        Gauge("Heat", heat.name.lowercase())
        Gauge("Back end", model?.backend?.name?.lowercase())
    }
}

@Composable
private fun Gauge(name: String, value: String?) = Column {
    Text(name, style = MaterialTheme.typography.labelSmall)
    Text(value ?: "–", style = MaterialTheme.typography.bodyMedium)
}
