// Plain Kotlin against Android's classes. With no resources, an AAR is only a zip, so it needs no Android SDK.

plugins {
    alias(libs.plugins.jvm)
    `maven-publish`
}

kotlin {
    explicitApi()
    compilerOptions.optIn.add("dev.linnet.InternalLinnetApi")
}

val androidForTests: Configuration by configurations.creating

dependencies {
    api(project(":linnet"))
    compileOnly(libs.android)
    testImplementation(libs.android)
    testImplementation(libs.robolectric) { exclude(group = "androidx.test").exclude(group = "androidx.test.espresso") }
    testImplementation(project.extra["unpackedArchives"]!!)
    "androidArchives"("androidx.test:monitor:1.8.0@aar")
    "androidArchives"("androidx.test.espresso:espresso-idling-resource:3.7.0@aar")
    testImplementation(kotlin("test-junit"))
    androidForTests(libs.android.instrumented)
}

val gatherAndroid by tasks.registering(Sync::class) {
    from(androidForTests)
    into(layout.buildDirectory.dir("android"))
}

tasks.test {
    dependsOn(gatherAndroid)
    systemProperty("robolectric.offline", true)
    systemProperty("robolectric.dependency.dir", gatherAndroid.get().destinationDir.path)
    jvmArgs(listOf("java.io", "jdk.internal.access").map { "--add-opens=java.base/$it=ALL-UNNAMED" })
    maxHeapSize = "2g"
}

// scripts/android.sh builds into these folders. Without them there is no AAR to publish.
val abis = listOf("arm64-v8a", "x86_64")
val androidBuilds = file(findProperty("androidBuilds") ?: rootProject.extra["builds"]!!)

fun archive(name: String, library: String, dependency: String, classes: TaskProvider<Jar>?) {
    val libraries = abis.associateWith { androidBuilds.resolve("android-$it/lib/lib$library.so") }
    if (!libraries.values.all(File::exists)) return
    val zip = tasks.register<Zip>("$name-aar") {
        archiveFileName = "$name.aar"
        from("manifests/$name.xml") { rename { "AndroidManifest.xml" } }
        if (classes != null) from(classes) { rename { "classes.jar" } }
        for ((abi, file) in libraries) from(file) { into("jni/$abi") }
    }
    publishing.publications.create<MavenPublication>(name) {
        artifactId = name
        artifact(zip) { extension = "aar" }
        pom.withXml {
            val needed = asNode().appendNode("dependencies").appendNode("dependency")
            for ((key, value) in mapOf("groupId" to project.group, "artifactId" to dependency, "version" to version)) {
                needed.appendNode(key, value)
            }
        }
    }
}

archive("linnet-android", "linnet_kotlin_jni", "linnet", tasks.jar)
archive("linnet-import-android", "linnet_kotlin_import_jni", "linnet-import", null)
