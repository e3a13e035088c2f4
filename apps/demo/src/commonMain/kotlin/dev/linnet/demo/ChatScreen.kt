package dev.linnet.demo

import androidx.compose.foundation.layout.Arrangement
import androidx.compose.foundation.layout.Box
import androidx.compose.foundation.layout.Column
import androidx.compose.foundation.layout.Row
import androidx.compose.foundation.layout.fillMaxWidth
import androidx.compose.foundation.layout.padding
import androidx.compose.foundation.lazy.LazyColumn
import androidx.compose.foundation.lazy.items
import androidx.compose.foundation.text.selection.SelectionContainer
import androidx.compose.material3.Button
import androidx.compose.material3.MaterialTheme
import androidx.compose.material3.OutlinedTextField
import androidx.compose.material3.Surface
import androidx.compose.material3.Text
import androidx.compose.material3.TextButton
import androidx.compose.runtime.Composable
import androidx.compose.runtime.collectAsState
import androidx.compose.runtime.getValue
import androidx.compose.runtime.mutableStateOf
import androidx.compose.runtime.remember
import androidx.compose.runtime.setValue
import androidx.compose.ui.Alignment
import androidx.compose.ui.Modifier
import androidx.compose.ui.unit.dp
import dev.linnet.Message

@Composable
fun ChatScreen(state: DemoState) = Column(verticalArrangement = Arrangement.spacedBy(8.dp)) {
    val loaded by state.engine.model.collectAsState()
    var draft by remember { mutableStateOf("") }
    // From the bottom, so that a growing answer stays in sight.
    LazyColumn(Modifier.weight(1f).fillMaxWidth(), reverseLayout = true) {
        items(state.messages.reversed()) { Bubble(it) }
    }
    if (state.messages.isNotEmpty()) TextButton(state.messages::clear, enabled = !state.isBusy) { Text("New chat") }
    Row(horizontalArrangement = Arrangement.spacedBy(8.dp), verticalAlignment = Alignment.CenterVertically) {
        val label = if (loaded == null) "Load a model first" else "Message"
        OutlinedTextField(draft, { draft = it }, Modifier.weight(1f), label = { Text(label) }, maxLines = 4)
        if (state.isBusy) {
            Button(state::stop) { Text("Stop") }
        } else {
            Button({
                state.send(draft).also { draft = "" }
            }, enabled = loaded != null && draft.isNotBlank()) { Text("Send") }
        }
    }
}

@Composable
private fun Bubble(message: Message) {
    val isUsers = message.role == "user"
    val color = with(MaterialTheme.colorScheme) { if (isUsers) primaryContainer else surfaceContainerHigh }
    Box(Modifier.fillMaxWidth().padding(top = 8.dp), if (isUsers) Alignment.CenterEnd else Alignment.CenterStart) {
        Surface(shape = MaterialTheme.shapes.large, color = color) {
            SelectionContainer { Text(message.content.ifEmpty { "…" }, Modifier.padding(12.dp)) }
        }
    }
}
