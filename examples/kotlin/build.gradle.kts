// gradle -PlinnetRepository=FOLDER run --args="model.linnet SIGNER"

plugins {
    kotlin("jvm") version "2.4.21"
    kotlin("plugin.serialization") version "2.4.21"
    application
}

repositories {
    maven(property("linnetRepository")!!)
    mavenCentral()
}

dependencies { implementation("dev.linnet:linnet:0.1.0") }

application.mainClass = "ChatKt"
