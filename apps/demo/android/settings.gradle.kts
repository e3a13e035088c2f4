// A build of its own, so that the rest needs no Android SDK. It takes the artefacts as any app would.

pluginManagement {
    repositories {
        google()
        mavenCentral()
    }
}

dependencyResolutionManagement {
    repositories {
        maven(rootDir.resolve("../../../build/maven"))
        google()
        mavenCentral()
    }
    versionCatalogs.create("libs") { from(files("../../../bindings/kotlin/gradle/libs.versions.toml")) }
}

rootProject.name = "linnet-demo"
