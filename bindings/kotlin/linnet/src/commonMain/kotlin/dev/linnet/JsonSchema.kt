package dev.linnet

import kotlinx.serialization.SerialInfo
import kotlinx.serialization.descriptors.PolymorphicKind
import kotlinx.serialization.descriptors.PrimitiveKind
import kotlinx.serialization.descriptors.SerialDescriptor
import kotlinx.serialization.descriptors.SerialKind
import kotlinx.serialization.descriptors.StructureKind
import kotlinx.serialization.descriptors.elementDescriptors
import kotlinx.serialization.descriptors.elementNames
import kotlinx.serialization.descriptors.nonNullOriginal
import kotlinx.serialization.json.JsonArray
import kotlinx.serialization.json.JsonClassDiscriminator
import kotlinx.serialization.json.JsonElement
import kotlinx.serialization.json.JsonObject
import kotlinx.serialization.json.JsonPrimitive

/** Tells the model what a tool's argument means. */
@SerialInfo
@Target(AnnotationTarget.PROPERTY)
public annotation class Description(val text: String)

/** A JSON Schema whose values the default `Json` reads as this type. A property with a default is optional. */
public fun jsonSchemaOf(descriptor: SerialDescriptor): JsonObject = SchemaWriter().write(descriptor)

private fun schema(vararg members: Pair<String, Any>): JsonObject =
    JsonObject(members.associate { (key, value) -> key to element(value) })

private fun element(value: Any): JsonElement = when (value) {
    is JsonElement -> value
    is List<*> -> JsonArray(value.map { element(it!!) })
    is Number -> JsonPrimitive(value)
    is Boolean -> JsonPrimitive(value)
    else -> JsonPrimitive(value.toString())
}

private operator fun JsonObject.plus(other: JsonObject): JsonObject = JsonObject(toMap() + other.toMap())

private fun integer(least: Long, most: Long): JsonObject =
    schema("type" to "integer", "minimum" to least, "maximum" to most)

// Types whose descriptors say less than their serializers demand.
private val KNOWN = mapOf(
    "kotlin.UByte" to integer(0, UByte.MAX_VALUE.toLong()),
    "kotlin.UShort" to integer(0, UShort.MAX_VALUE.toLong()),
    "kotlin.UInt" to integer(0, UInt.MAX_VALUE.toLong()),
    "kotlin.ULong" to integer(0, Long.MAX_VALUE),
    "kotlin.uuid.Uuid" to schema("type" to "string", "format" to "uuid"),
    "kotlinx.serialization.json.JsonElement" to schema(),
    "kotlinx.serialization.json.JsonObject" to schema("type" to "object"),
    "kotlinx.serialization.json.JsonArray" to schema("type" to "array"),
    "kotlinx.serialization.json.JsonPrimitive" to schema("type" to listOf("string", "number", "boolean", "null")),
)

// Types are written out in place, which a small model reads best. Only one that holds itself is defined apart.
private class SchemaWriter {
    private val open = mutableSetOf<SerialDescriptor>()
    private val names = mutableMapOf<SerialDescriptor, String>()
    private val definitions = mutableMapOf<String, JsonObject>()

    fun write(root: SerialDescriptor): JsonObject {
        val body = of(root)
        return if (definitions.isEmpty()) body else body + schema("\$defs" to JsonObject(definitions))
    }

    private fun of(type: SerialDescriptor): JsonObject {
        if (type.isNullable) return schema("anyOf" to listOf(notNull(type.nonNullOriginal), schema("type" to "null")))
        return notNull(type)
    }

    private fun notNull(type: SerialDescriptor): JsonObject {
        KNOWN[type.serialName]?.let { return it }
        if (!open.add(type)) return schema("\$ref" to "#/\$defs/${names.getOrPut(type) { "type${names.size}" }}")
        val body = if (type.isInline) of(type.getElementDescriptor(0)) else byKind(type)
        open.remove(type)
        names[type]?.let { definitions[it] = body }
        return body
    }

    private fun byKind(type: SerialDescriptor): JsonObject = when (type.kind) {
        PrimitiveKind.BOOLEAN -> schema("type" to "boolean")
        PrimitiveKind.BYTE -> integer(Byte.MIN_VALUE.toLong(), Byte.MAX_VALUE.toLong())
        PrimitiveKind.SHORT -> integer(Short.MIN_VALUE.toLong(), Short.MAX_VALUE.toLong())
        PrimitiveKind.INT -> integer(Int.MIN_VALUE.toLong(), Int.MAX_VALUE.toLong())
        PrimitiveKind.LONG -> integer(Long.MIN_VALUE, Long.MAX_VALUE)
        // An unbounded number could be 1e999, which reads as infinity.
        PrimitiveKind.FLOAT, PrimitiveKind.DOUBLE -> schema("type" to "number", "minimum" to -1e30, "maximum" to 1e30)
        PrimitiveKind.CHAR -> schema("type" to "string", "pattern" to "^[\\u0000-\\uD7FF]$")
        PrimitiveKind.STRING -> schema("type" to "string")
        SerialKind.ENUM -> schema("enum" to type.elementNames.toList())
        StructureKind.LIST -> schema("type" to "array", "items" to of(type.getElementDescriptor(0)))
        StructureKind.MAP -> map(type)
        StructureKind.CLASS, StructureKind.OBJECT -> record(type, emptyMap())
        PolymorphicKind.SEALED -> choice(type)
        PolymorphicKind.OPEN, SerialKind.CONTEXTUAL ->
            throw LinnetException.Unsupported("${type.serialName} has no fixed shape; use a sealed or a plain class")
    }

    private fun map(type: SerialDescriptor): JsonObject {
        val (key, value) = type.elementDescriptors.toList()
        if (key.kind != PrimitiveKind.STRING) {
            throw LinnetException.Unsupported("a map's keys must be strings, not ${key.serialName}")
        }
        return schema("type" to "object", "additionalProperties" to of(value))
    }

    private fun record(type: SerialDescriptor, leading: Map<String, JsonObject>): JsonObject {
        val indices = 0 until type.elementsCount
        val properties = indices.associate { index ->
            val shape = of(type.getElementDescriptor(index))
            val words = type.getElementAnnotations(index).filterIsInstance<Description>().firstOrNull()
            type.getElementName(index) to if (words == null) shape else shape + schema("description" to words.text)
        }
        return schema(
            "type" to "object",
            "properties" to JsonObject(leading + properties),
            "required" to leading.keys.toList() + indices.filterNot(type::isElementOptional).map(type::getElementName),
            "additionalProperties" to false,
        )
    }

    private fun choice(type: SerialDescriptor): JsonObject {
        val tag = type.annotations.filterIsInstance<JsonClassDiscriminator>().firstOrNull()?.discriminator ?: "type"
        val cases = type.getElementDescriptor(1).elementDescriptors
        return schema("anyOf" to cases.map { record(it, mapOf(tag to schema("const" to it.serialName))) })
    }
}
