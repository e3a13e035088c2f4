plugins {
    id("com.android.application") version "8.13.0"
    kotlin("android") version libs.versions.kotlin
    alias(libs.plugins.serialization)
    alias(libs.plugins.compose)
}

layout.buildDirectory = file("../../../build/kotlin/demo-android")

android {
    namespace = "dev.linnet.demo"
    compileSdk = 35
    defaultConfig {
        minSdk = 28
        targetSdk = 35
    }
    sourceSets["main"].kotlin.srcDir("../src/commonMain/kotlin")
    buildTypes.named("release") {
        isMinifyEnabled = true
        proguardFiles(getDefaultProguardFile("proguard-android-optimize.txt"))
        signingConfig = signingConfigs["debug"]
    }
}

kotlin.jvmToolchain(17)

dependencies {
    implementation("dev.linnet:linnet-android:+")
    implementation("dev.linnet:linnet-import-android:+")
    implementation(libs.compose.material)
    implementation(libs.activity.compose)
}
