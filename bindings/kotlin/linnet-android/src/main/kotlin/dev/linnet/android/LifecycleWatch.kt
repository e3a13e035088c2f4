package dev.linnet.android

import android.app.Activity
import android.app.Application
import android.content.ComponentCallbacks2
import android.content.res.Configuration
import android.os.Bundle
import dev.linnet.LlmEngine
import dev.linnet.MemoryPressure

/** Gives memory back when the system asks, and pauses the engine while the app is off the screen. */
internal class LifecycleWatch(private val app: Application, private val engine: LlmEngine) :
    ComponentCallbacks2,
    Application.ActivityLifecycleCallbacks,
    AutoCloseable {
    init {
        app.registerComponentCallbacks(this)
        app.registerActivityLifecycleCallbacks(this)
    }

    override fun close() {
        app.unregisterComponentCallbacks(this)
        app.unregisterActivityLifecycleCallbacks(this)
    }

    override fun onTrimMemory(level: Int) {
        val isHidden = level == ComponentCallbacks2.TRIM_MEMORY_UI_HIDDEN
        if (isHidden) engine.reportScreen(isShown = false)
        val isMild = isHidden || level < ComponentCallbacks2.TRIM_MEMORY_RUNNING_CRITICAL
        engine.releaseMemory(if (isMild) MemoryPressure.MODERATE else MemoryPressure.CRITICAL)
    }

    override fun onLowMemory() = engine.releaseMemory(MemoryPressure.CRITICAL)

    override fun onActivityStarted(activity: Activity) = engine.reportScreen(isShown = true)

    override fun onConfigurationChanged(configuration: Configuration) = Unit

    override fun onActivityCreated(activity: Activity, state: Bundle?) = Unit

    override fun onActivityResumed(activity: Activity) = Unit

    override fun onActivityPaused(activity: Activity) = Unit

    override fun onActivityStopped(activity: Activity) = Unit

    override fun onActivitySaveInstanceState(activity: Activity, state: Bundle) = Unit

    override fun onActivityDestroyed(activity: Activity) = Unit
}
