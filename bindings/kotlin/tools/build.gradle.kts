repositories.mavenCentral()

tasks.register<Copy>("fetch") {
    from(configurations.detachedConfiguration(dependencies.create(project.property("coordinates")!!)))
    into(project.property("into")!!)
}
