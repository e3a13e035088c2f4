package dev.linnet

import platform.Foundation.NSNotificationCenter
import platform.Foundation.NSProcessInfo
import platform.Foundation.NSProcessInfoThermalState
import platform.Foundation.NSProcessInfoThermalStateDidChangeNotification
import platform.Foundation.thermalState
import platform.UIKit.UIApplicationDidBecomeActiveNotification
import platform.UIKit.UIApplicationDidEnterBackgroundNotification
import platform.UIKit.UIApplicationDidReceiveMemoryWarningNotification
import platform.UIKit.UIApplicationWillResignActiveNotification

private fun thermalStateNow(): ThermalState = when (NSProcessInfo.processInfo.thermalState) {
    NSProcessInfoThermalState.NSProcessInfoThermalStateNominal -> ThermalState.NOMINAL
    NSProcessInfoThermalState.NSProcessInfoThermalStateFair -> ThermalState.FAIR
    NSProcessInfoThermalState.NSProcessInfoThermalStateSerious -> ThermalState.SERIOUS
    else -> ThermalState.CRITICAL
}

internal actual fun watchDevice(engine: LlmEngine) {
    val center = NSNotificationCenter.defaultCenter

    fun on(name: String?, action: () -> Unit) {
        val observer = center.addObserverForName(name, null, null) { action() }
        engine.worker.onClose { center.removeObserver(observer) }
    }

    // The system sends no changes until the state has been read once.
    engine.reportThermalState(thermalStateNow())
    on(NSProcessInfoThermalStateDidChangeNotification) { engine.reportThermalState(thermalStateNow()) }
    on(UIApplicationDidReceiveMemoryWarningNotification) { engine.releaseMemory(MemoryPressure.CRITICAL) }
    on(UIApplicationDidEnterBackgroundNotification) { engine.releaseMemory(MemoryPressure.MODERATE) }
    // This comes before the app leaves the screen, after which work on the GPU would end it.
    on(UIApplicationWillResignActiveNotification) { engine.reportScreen(isShown = false) }
    on(UIApplicationDidBecomeActiveNotification) { engine.reportScreen(isShown = true) }
}
