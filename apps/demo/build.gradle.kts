// The desktop app, and a check that the Android entry point compiles. android/ builds the APK.

plugins {
    alias(libs.plugins.multiplatform)
    alias(libs.plugins.serialization)
    alias(libs.plugins.compose)
}

val system = if (System.getProperty("os.name").startsWith("Mac")) "macos" else "linux"
val processor = if (System.getProperty("os.arch") == "aarch64") "arm64" else "x64"

kotlin {
    jvm {
        @OptIn(org.jetbrains.kotlin.gradle.ExperimentalKotlinGradlePluginApi::class)
        mainRun { mainClass = "dev.linnet.demo.MainKt" }
        compilations.create("android") {
            associateWith(target.compilations.getByName("main"))
            defaultSourceSet.kotlin.srcDir("android/src/main/kotlin")
            defaultSourceSet.dependencies {
                compileOnly(project(":linnet-android"))
                compileOnly(libs.android)
                compileOnly(project.extra["unpackedArchives"]!!)
            }
        }
    }
    sourceSets {
        commonMain.dependencies {
            implementation(project(":linnet-import"))
            implementation(libs.compose.material)
        }
        jvmMain.dependencies {
            implementation(
                "org.jetbrains.compose.desktop:desktop-jvm-$system-$processor:${libs.versions.compose.get()}",
            )
        }
        jvmTest.dependencies {
            implementation(kotlin("test"))
            implementation(libs.compose.test)
        }
    }
}

dependencies {
    val archives = listOf(
        "activity:activity-compose:1.10.1",
        "activity:activity:1.10.1",
        "core:core:1.13.1",
        "lifecycle:lifecycle-viewmodel:2.6.1",
        "savedstate:savedstate:1.2.1",
    )
    for (archive in archives) "androidArchives"("androidx.$archive@aar")
}
