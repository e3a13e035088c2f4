plugins {
    alias(libs.plugins.multiplatform)
    `maven-publish`
}

kotlin {
    sourceSets.commonMain.dependencies { api(project(":linnet")) }
}
