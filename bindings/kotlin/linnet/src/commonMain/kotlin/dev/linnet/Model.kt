package dev.linnet

import dev.linnet.bridge.objectOf
import kotlinx.serialization.SerialName
import kotlinx.serialization.Serializable
import kotlinx.serialization.json.JsonObject

/** Where a `.linnet` file is. */
public abstract class ModelSource internal constructor() {
    /** Gives [block] the source as the native side takes it. */
    internal abstract fun <T> use(block: (JsonObject) -> T): T

    public data class File(val path: String) : ModelSource() {
        override fun <T> use(block: (JsonObject) -> T): T = block(objectOf("path" to path))
    }

    /** [open] is called on a background thread for each use. What it returns is closed afterwards. */
    public class Descriptor(public val open: () -> OpenDescriptor) : ModelSource() {
        override fun <T> use(block: (JsonObject) -> T): T {
            val file = open()
            try {
                return block(
                    objectOf("descriptor" to file.descriptor, "offset" to file.offset, "length" to file.length),
                )
            } finally {
                file.close()
            }
        }
    }
}

/** A part of an open file. A [length] of 0 reaches to its end. */
public class OpenDescriptor(
    public val descriptor: Int,
    public val offset: Long = 0,
    public val length: Long = 0,
    public val close: () -> Unit = {},
)

// Ordinals in this file are the C API's values.

@Serializable
public enum class Backend {
    /** What passed in a tuning on this device and driver. Otherwise the CPU. */
    @SerialName("auto")
    AUTO,

    @SerialName("cpu")
    CPU,

    @SerialName("vulkan")
    VULKAN,

    @SerialName("hybrid")
    HYBRID,

    @SerialName("npu")
    NPU,
}

public enum class Overflow {
    /** A long prompt is [LinnetException.ContextFull]. */
    ERROR,

    /** Keep the system text, and drop the oldest turns. */
    ROLL,
}

public enum class Speculation { AUTO, OFF, LOOKUP, DRAFT }

public data class ModelOptions(
    /** Tokens. Null: the longest that fits the budget, up to 4,096. */
    val context: Int? = null,
    /** Such as "f16", "k4v3" or "auto". Null: "q8". */
    val cache: String? = null,
    val overflow: Overflow = Overflow.ERROR,
    val backend: Backend = Backend.AUTO,
    /** For [Backend.HYBRID] and [Backend.NPU]. */
    val backendLayers: Int? = null,
    val speculation: Speculation = Speculation.AUTO,
    /** A smaller model with the same vocabulary. */
    val draft: ModelSource? = null,
    /** A compiled LoRA. */
    val adapter: ModelSource? = null,
)

/** What a model comes to once its context is full. */
@Serializable
public class MemoryUse internal constructor(
    public val budgetBytes: Long,
    public val peakBytes: Long,
    public val weightBytes: Long,
    public val cacheBytes: Long,
    public val workBytes: Long,
    public val acceleratorBytes: Long,
    public val context: Int,
    public val longestContext: Int,
    public val cache: String,
)

@Serializable
public class MemoryBudget internal constructor(
    public val budgetBytes: Long,
    /** How much of it is spoken for. */
    public val usedBytes: Long,
    /** Of the whole process. */
    public val residentBytes: Long,
)

@Serializable
public class LoadedModel internal constructor(
    public val name: String,
    /** Its source, licence, sizes and signer, as `linnet show --json` gives them. */
    public val description: JsonObject,
    public val memory: MemoryUse,
    public val prefillThreads: Int,
    public val decodeThreads: Int,
    public val isTuned: Boolean,
    /** The one in use, so never [Backend.AUTO]. */
    public val backend: Backend,
    /** Who runs which operations, and each rejection with its reason. */
    public val placement: JsonObject,
)

@Serializable
public data class Progress(
    val stage: String,
    val done: Long,
    /** 0 if it is not known. */
    val total: Long,
) {
    val fraction: Float? get() = if (total > 0) done.toFloat() / total else null
}

public enum class Verdict { TUNED, DEFAULT_IS_BEST, INCONCLUSIVE }

public class Tuning internal constructor(
    public val verdict: Verdict,
    /** The gates, the settings and every trial. */
    public val report: JsonObject,
    /** For [LlmEngine.addProfile] on a device of the same kind. Null if it was inconclusive. */
    public val profile: String?,
)
