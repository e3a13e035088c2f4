package dev.linnet

/** Public only for Linnet's own artefacts. It may change in any release. */
@RequiresOptIn("This is for Linnet's own artefacts, and may change in any release.")
@Retention(AnnotationRetention.BINARY)
public annotation class InternalLinnetApi
