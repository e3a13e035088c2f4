pluginManagement { repositories.mavenCentral() }

dependencyResolutionManagement {
    repositories {
        mavenCentral()
        google { content { includeGroupAndSubgroups("androidx") } }
    }
}

rootProject.name = "linnet-kotlin"
include("linnet", "linnet-import", "linnet-android", "demo")
project(":demo").projectDir = file("../../apps/demo")
